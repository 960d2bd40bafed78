#include "tools/top/notes.h"

#include "base/clock.h"
#include "outputs/status/health_text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_NAMED = 6,
    MOST_PAST_INCIDENTS = 3,
    SUBJECT_COUNT = MEASURE_COUNT + 1, /* the last is the process list */
};

static struct note_entry *find_or_add(struct notes *notes, const char *text, enum note_rank rank)
{
    size_t at = 0;

    for (size_t i = 0; i < notes->count; i++) {
        if (strcmp(notes->items[i].text.data, text) == 0)
            return &notes->items[i];
        at += notes->items[i].rank <= rank;
    }
    notes->items = xrealloc(notes->items, notes->count + 1, sizeof(*notes->items));
    memmove(notes->items + at + 1, notes->items + at,
            (notes->count++ - at) * sizeof(*notes->items));
    notes->items[at] = (struct note_entry){.rank = rank};
    buffer_add(&notes->items[at].text, text);
    return &notes->items[at];
}

/* With no row, it is about the whole node. */
static void add_note(struct notes *notes, const struct top_row *row, const char *text,
                     enum note_rank rank, const char *remedy)
{
    struct note_entry *note = find_or_add(notes, text, rank);

    buffer_clear(&note->remedy);
    buffer_add(&note->remedy, remedy);
    if (row != NULL)
        buffer_printf(&note->gpus, "%s%s", note->gpus.length > 0 ? "," : "", row->label);
}

static void add_for_reason(struct notes *notes, const struct top_row *row, const char *text,
                           const struct doc_reason *reason)
{
    bool is_fault = reason->status != STATUS_UNSUPPORTED && reason->status != STATUS_PENDING;

    add_note(notes, row, text, is_fault ? NOTE_WARNING : NOTE_REMARK, reason->remedy);
}

/* Names every subject with the same reason as the first, and strikes them from `reasons`. */
static void add_missing(struct notes *notes, const struct top_row *row,
                        const struct doc_reason **reasons, size_t first)
{
    const struct doc_reason *reason = reasons[first];
    struct buffer text = {0};
    size_t count = 0;

    for (size_t i = first; i < SUBJECT_COUNT; i++) {
        if (reasons[i] == NULL || strcmp(reasons[i]->text, reason->text) != 0)
            continue;
        reasons[i] = NULL;
        buffer_printf(&text, "%s%s", count++ > 0 ? ", " : "",
                      i < MEASURE_COUNT ? measure_label((enum top_measure)i) : "Processes");
    }
    if (count > MOST_NAMED) {
        buffer_clear(&text);
        buffer_printf(&text, "%zu readings", count);
    }
    buffer_printf(&text, " missing (%s): %s", status_name(reason->status), reason->text);
    add_for_reason(notes, row, text.data, reason);
    buffer_free(&text);
}

/* An unlisted GPU has no row. A GPU's incidents include those of its instances. */
static void gather_incidents(struct notes *notes, const struct top_row *row,
                             const struct doc_card *card)
{
    FOR_EACH(incident, card->health.incidents) {
        struct buffer text = {0};
        if (row == NULL)
            buffer_printf(&text, "%s: ", card_title(card).text);
        if (incident->instance.known)
            buffer_printf(&text, "MIG instance %lld: ", (long long)incident->instance.value);
        buffer_add(&text, incident->text);
        add_note(notes, row, text.data,
                 incident->level == HEALTH_FAILED ? NOTE_FAILURE : NOTE_WARNING, incident->remedy);
        buffer_free(&text);
    }
}

static void gather_health(struct notes *notes, const struct top_row *row)
{
    const struct doc_verdict *health = &row->gpu->card.health;
    const struct doc_reason *reason = health->reason;

    gather_incidents(notes, row, &row->gpu->card);
    if (health->level == HEALTH_UNKNOWN && reason != NULL && reason->status != STATUS_PENDING) {
        struct buffer text = {0};
        buffer_printf(&text, "Health unknown: %s", reason->text);
        add_for_reason(notes, row, text.data, reason);
        buffer_free(&text);
    }
    if (health->unwatched_seconds.known)
        add_note(notes, row, unwatched_sentence(health).text, NOTE_REMARK, "");
}

static void gather_findings(struct notes *notes, const struct top_row *row)
{
    FOR_EACH(finding, *row->findings) {
        struct buffer text = {0};
        buffer_printf(&text, "%s %s", finding->text, finding->evidence);
        add_note(notes, row, text.data, finding->lag.known ? NOTE_SLOW : NOTE_WASTE,
                 finding->remedy);
        buffer_free(&text);
    }
}

static void gather_row(struct notes *notes, const struct top_row *row)
{
    const struct doc_reason *reasons[SUBJECT_COUNT] = {0};

    if (row->instance == NULL)
        gather_health(notes, row);
    gather_findings(notes, row);
    for (enum top_measure measure = 0; measure < MEASURE_COUNT; measure++) {
        if (row_has_measure(row, measure))
            reasons[measure] = measure_reason(row->fields, measure);
    }
    if (row->instance == NULL && row->gpu->processes != NULL)
        reasons[MEASURE_COUNT] = row->gpu->processes->reason;
    for (size_t i = 0; i < SUBJECT_COUNT; i++) {
        if (reasons[i] != NULL)
            add_missing(notes, row, reasons, i);
    }
}

void notes_gather(struct notes *notes, const struct doc_status *status, const top_rows *rows)
{
    const struct doc_reason *driver = status->driver.reason;

    if (driver != NULL)
        add_for_reason(notes, NULL, driver->text, driver);
    FOR_EACH(card, status->health.unlisted)
        gather_incidents(notes, NULL, card);
    FOR_EACH(row, *rows)
        gather_row(notes, row);
}

void notes_add_past(struct notes *notes, const struct doc_incidents *recorded, const top_rows *rows)
{
    double now = to_seconds(clock_wall_ns());
    struct arena arena = {0};
    unsigned count = 0;

    FOR_EACH(story, recorded->incidents) {
        if (story->open || now - story->last_time > HISTORY_DAY_SECONDS)
            continue;
        FOR_EACH(row, *rows) {
            if (row->instance != NULL || strcmp(row->gpu->card.uuid, story->uuid) != 0 ||
                count++ >= MOST_PAST_INCIDENTS)
                continue;
            add_note(
                notes, row,
                arena_printf(&arena, "Incident %s ago: %s",
                             duration_text(fmax(now - story->time, 0)).text, story->title),
                story->grade != INCIDENT_ROUTINE ? NOTE_PAST_FAULT : NOTE_REMARK,
                arena_printf(&arena, "It has ended. See warpgauge incidents show %s", story->id));
        }
    }
    arena_free(&arena);
}

void notes_clear(struct notes *notes)
{
    for (size_t i = 0; i < notes->count; i++) {
        buffer_free(&notes->items[i].gpus);
        buffer_free(&notes->items[i].text);
        buffer_free(&notes->items[i].remedy);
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
