#include "services/incidents/telling.h"

#include "sources/nvidia/xid/pci_address.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* Xids and the rest have room of their own, so that neither crowds the other out. */
enum {
    MOST_KERNEL_LINES = 24, /* after that, only an Xid of a new code gets an event */
    MOST_XID_CODES = 40,
    MOST_OTHER_EVENTS = 64,
    MOST_HEALTH = 32,
    MOST_HOLDERS = 16,
    LONGEST_HOLDER_TEXT = 255,
};

double story_time_of(const struct story *story, int64_t at_ns)
{
    return round((story->doc.time + to_seconds(at_ns - story->began_ns)) * 1e3) / 1e3;
}

bool story_is_of(const struct story *story, const struct card_name *card)
{
    const struct doc_story *doc = &story->doc;
    struct pci_address own, other;

    if (doc->uuid[0] != '\0' && card->uuid[0] != '\0')
        return strcmp(doc->uuid, card->uuid) == 0;
    if (pci_address_parse(doc->bus_id, &own) && pci_address_parse(card->bus_id, &other))
        return pci_address_equal(&own, &other);
    return doc->gpu.known && card->gpu != NULL && doc->gpu.value == card->gpu->id;
}

static size_t count_xid_events(const struct doc_story *doc)
{
    size_t count = 0;

    FOR_EACH(event, doc->events)
        count += event->xid != 0;
    return count;
}

static struct doc_story_event *insert_event(struct story *story, const char *kind, const char *text,
                                            double time)
{
    struct doc_story_event *at = ARRAY_ADD(&story->arena, &story->doc.events);

    for (; at > story->doc.events.items && at[-1].time > time; at--)
        at[0] = at[-1];
    *at = (struct doc_story_event){.time = time,
                                   .kind = kind,
                                   .text = arena_text(&story->arena, text),
                                   .count = 1,
                                   .process = "",
                                   .kernel_line = ""};
    return at;
}

bool story_add_event(struct story *story, const char *kind, const char *text, double time)
{
    FOR_EACH(event, story->doc.events) {
        if (event->xid == 0 && strcmp(event->text, text) == 0 &&
            story->doc.events.count > MOST_OTHER_EVENTS / 2) {
            event->count++;
            return false;
        }
    }
    if (story->doc.events.count - count_xid_events(&story->doc) >= MOST_OTHER_EVENTS) {
        story->doc.events_left_out++;
        return false;
    }
    insert_event(story, kind, text, time);
    return true;
}

static struct doc_story_xid *tally_of(struct story *story, unsigned code)
{
    FOR_EACH(tally, story->doc.xids) {
        if (tally->xid == code)
            return tally;
    }
    if (story->doc.xids.count >= MOST_XID_CODES)
        return NULL;
    struct doc_story_xid *tally = ARRAY_ADD(&story->arena, &story->doc.xids);
    tally->xid = code;
    return tally;
}

static bool has_line(const struct doc_story_event *event)
{
    return event->kernel_line[0] != '\0' || event->pid != 0;
}

/*
 * The tally counts Xids, and an event counts the very line that it shows. The two differ: an Xid
 * may be reported by NVML, which gives no line, and by several lines of the log.
 */
bool story_add_xid(struct story *story, const struct xid *xid, bool counted)
{
    struct doc_story_xid *tally = xid->code != 0 ? tally_of(story, xid->code) : NULL;
    struct doc_story_event *event = NULL;
    bool is_line = xid->detail[0] != '\0' || xid->pid != 0;
    char text[160];

    if (tally == NULL) {
        story->doc.events_left_out += counted;
        return false;
    }
    bool is_new_code = tally->count == 0;
    tally->count += counted || is_new_code;
    xid_title(xid->code, text, sizeof(text));
    if (xid->in_instance)
        snprintf(text + strlen(text), sizeof(text) - strlen(text), ", in MIG instance %u",
                 xid->instance);
    FOR_EACH(each, story->doc.events) {
        if (each->xid == xid->code && strcmp(each->text, text) == 0 &&
            (!is_line || !has_line(each) ||
             (each->pid == (unsigned)xid->pid && strcmp(each->kernel_line, xid->detail) == 0)))
            event = each;
    }
    if (event != NULL && (has_line(event) || !is_line)) {
        event->count += is_line || (counted && !has_line(event));
        return false;
    }
    if (event == NULL && !is_new_code && count_xid_events(&story->doc) >= MOST_KERNEL_LINES) {
        story->doc.events_left_out += is_line || counted;
        return false;
    }
    if (event == NULL)
        event = insert_event(story, "xid", text, story_time_of(story, xid->at_ns));
    event->xid = xid->code;
    event->count = 1;
    event->kernel_line = arena_text(&story->arena, xid->detail);
    event->process = arena_text(&story->arena, xid->process);
    event->pid = (unsigned)xid->pid;
    return true;
}

bool story_has_cause(const struct story *story, const char *title)
{
    FOR_EACH(event, story->doc.events) {
        if (event->xid != 0 && strncmp(event->text, title, strlen(title)) == 0)
            return true;
    }
    return story_health(story, title) != NULL;
}

void xid_title(unsigned code, char *text, size_t size)
{
    snprintf(text, size, "Xid %u: %s", code, xid_kind(code)->name);
}

static bool is_same_text(const char *kept, const char *given)
{
    return strncmp(kept, given != NULL ? given : "", LONGEST_HOLDER_TEXT) == 0;
}

static const char *keep_text(struct story *story, const char *given)
{
    return arena_printf(&story->arena, "%.*s", LONGEST_HOLDER_TEXT, given != NULL ? given : "");
}

void story_add_holder(struct story *story, const struct doc_holder *holder)
{
    FOR_EACH(kept, story->doc.holders) {
        if (is_same_text(kept->pod, holder->pod) && is_same_text(kept->job, holder->job) &&
            is_same_text(kept->namespace, holder->namespace) &&
            is_same_text(kept->container, holder->container))
            return;
    }
    if (story->doc.holders.count < MOST_HOLDERS)
        *ARRAY_ADD(&story->arena, &story->doc.holders) =
            (struct doc_holder){keep_text(story, holder->pod), keep_text(story, holder->namespace),
                                keep_text(story, holder->container), keep_text(story, holder->job)};
}

struct doc_story_health *story_health(const struct story *story, const char *text)
{
    FOR_EACH(health, story->doc.health) {
        if (strcmp(health->text, text) == 0)
            return health;
    }
    return NULL;
}

bool story_has_room_for_health(const struct story *story)
{
    return story->doc.health.count < MOST_HEALTH;
}

void story_open_health(struct story *story, const struct incident *incident, int64_t at_ns)
{
    struct doc_story_health *health = story_health(story, incident->text);
    struct arena *arena = &story->arena;
    char text[sizeof(incident->text) + 32];

    if (health == NULL) {
        health = ARRAY_ADD(arena, &story->doc.health);
        *health = (struct doc_story_health){.system = health_system_name(incident->system),
                                            .code = incident->code,
                                            .text = arena_text(arena, incident->text),
                                            .evidence = arena_text(arena, incident->evidence)};
    }
    health->level = incident->level;
    health->remedy = incident->remedy;
    health->open = story->doc.open = true;
    snprintf(text, sizeof(text), "health is %s: %s",
             incident->level == HEALTH_FAILED ? "failed" : "warning", incident->text);
    story_add_event(story, "health", text, story_time_of(story, at_ns));
}

void story_end_health(struct story *story, struct doc_story_health *health)
{
    char text[160];

    health->open = story->doc.open = false;
    FOR_EACH(other, story->doc.health)
        story->doc.open |= other->open;
    snprintf(text, sizeof(text), "ended in health: %s", health->text);
    story_add_event(story, "health", text, story_time_of(story, clock_now_ns()));
}
