#include "tools/top/notes.h"

#include "outputs/status/health_text.h"
#include "tools/top/measures.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_NAMED = 6,
    SUBJECT_COUNT = MEASURE_COUNT + 1, /* the last is the process list */
};

static struct note_entry *find_or_add(struct notes *notes, const char *text, bool is_fault)
{
    size_t at = 0;

    for (size_t i = 0; i < notes->count; i++) {
        if (strcmp(notes->items[i].text.data, text) == 0)
            return &notes->items[i];
        at += notes->items[i].is_fault || !is_fault;
    }
    notes->items = xrealloc(notes->items, notes->count + 1, sizeof(*notes->items));
    memmove(notes->items + at + 1, notes->items + at,
            (notes->count++ - at) * sizeof(*notes->items));
    notes->items[at] = (struct note_entry){.is_fault = is_fault};
    buffer_add(&notes->items[at].text, text);
    return &notes->items[at];
}

static void add_note(struct notes *notes, const json_t *gpu, const char *text, bool is_fault,
                     const char *remedy)
{
    struct note_entry *note = find_or_add(notes, text, is_fault);

    note->remedy = remedy;
    if (gpu != NULL)
        buffer_printf(&note->gpus, "%s%d", note->gpus.length > 0 ? "," : "", gpu_number(gpu));
}

static void add(struct notes *notes, const json_t *gpu, const char *text, const json_t *cause)
{
    bool is_fault =
        !member_is(cause, "status", "unsupported") && !member_is(cause, "status", "pending");

    add_note(notes, gpu, text, is_fault, member_text(cause, "remedy"));
}

/* Names every subject with the same reason as the first, and strikes them from `reasons`. */
static void add_missing(struct notes *notes, const json_t *gpu, const json_t **reasons,
                        size_t first)
{
    const json_t *reason = reasons[first];
    struct buffer text = {0};
    size_t count = 0;

    for (size_t i = first; i < SUBJECT_COUNT; i++) {
        if (reasons[i] == NULL || !member_is(reasons[i], "text", member_text(reason, "text")))
            continue;
        reasons[i] = NULL;
        buffer_printf(&text, "%s%s", count++ > 0 ? ", " : "",
                      i < MEASURE_COUNT ? measure_label((enum top_measure)i) : "Processes");
    }
    if (count > MOST_NAMED) {
        buffer_clear(&text);
        buffer_printf(&text, "%zu readings", count);
    }
    buffer_printf(&text, " missing (%s): %s", member_text(reason, "status"),
                  member_text(reason, "text"));
    add(notes, gpu, text.data, reason);
    buffer_free(&text);
}

static void gather_health(struct notes *notes, const json_t *gpu)
{
    const json_t *health = json_object_get(gpu, "health");
    const json_t *incidents = json_object_get(health, "incidents");
    const json_t *reason = json_object_get(health, "reason");
    bool is_listed = json_object_get(gpu, "gpu") != NULL;
    struct buffer text = {0};

    for (size_t i = 0; i < json_array_size(incidents); i++) {
        const json_t *incident = json_array_get(incidents, i);
        const json_t *instance = json_object_get(incident, "instance");
        if (!is_listed)
            buffer_printf(&text, "%s: ", gpu_title(gpu).text);
        if (instance != NULL)
            buffer_printf(&text, "MIG instance %lld: ", (long long)json_integer_value(instance));
        buffer_add(&text, member_text(incident, "text"));
        add(notes, is_listed ? gpu : NULL, text.data, incident);
        buffer_clear(&text);
    }
    if (is_listed && member_is(health, "level", "unknown") &&
        !member_is(reason, "status", "pending")) {
        buffer_printf(&text, "Health unknown: %s", member_text(reason, "text"));
        add(notes, gpu, text.data, reason);
    }
    if (is_listed && unwatched_text(health).text[0] != '\0')
        add_note(notes, gpu, unwatched_text(health).text, false, "");
    buffer_free(&text);
}

static void gather_gpu(struct notes *notes, const json_t *gpu)
{
    const json_t *reasons[SUBJECT_COUNT];

    gather_health(notes, gpu);
    for (enum top_measure measure = 0; measure < MEASURE_COUNT; measure++)
        reasons[measure] = measure_reason(gpu, measure);
    reasons[MEASURE_COUNT] = json_object_get(json_object_get(gpu, "processes"), "reason");
    for (size_t i = 0; i < SUBJECT_COUNT; i++) {
        if (reasons[i] != NULL)
            add_missing(notes, gpu, reasons, i);
    }
}

void notes_gather(struct notes *notes, const json_t *status)
{
    const json_t *driver = json_object_get(json_object_get(status, "driver"), "reason");
    const json_t *gpus = json_object_get(status, "gpus");
    const json_t *unlisted = json_object_get(json_object_get(status, "health"), "unlisted");

    if (driver != NULL)
        add(notes, NULL, member_text(driver, "text"), driver);
    for (size_t i = 0; i < json_array_size(unlisted); i++)
        gather_health(notes, json_array_get(unlisted, i));
    for (size_t i = 0; i < json_array_size(gpus); i++)
        gather_gpu(notes, json_array_get(gpus, i));
}

void notes_clear(struct notes *notes)
{
    for (size_t i = 0; i < notes->count; i++) {
        buffer_free(&notes->items[i].gpus);
        buffer_free(&notes->items[i].text);
    }
    free(notes->items);
    *notes = (struct notes){0};
}

void note_format(const struct note_entry *note, struct buffer *out)
{
    if (note->gpus.length > 0)
        buffer_printf(out, "GPU %s: ", note->gpus.data);
    buffer_add(out, note->text.data);
}
