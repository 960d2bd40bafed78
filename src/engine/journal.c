#include "engine/journal.h"

#include "base/clock.h"
#include "base/log.h"
#include "sources/nvidia/xid/catalog.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BURST_NS (10 * SECOND)

const char *happening_name(enum happening what)
{
    static const char *const names[] = {
        [HAPPENED_FAULT] = "fault",       [HAPPENED_CHECK] = "check",
        [HAPPENED_REBUILD] = "rebuild",   [HAPPENED_NEW_WORKER] = "new_worker",
        [HAPPENED_RECOVERY] = "recovery", [HAPPENED_MISSING] = "missing",
        [HAPPENED_XID] = "xid",           [HAPPENED_CONTROL] = "control",
    };

    return names[what];
}

void journal_clear(struct journal *journal)
{
    free(journal->entries);
    journal->entries = NULL;
    journal->count = 0;
}

size_t journal_count(const struct journal *journal)
{
    return journal->count;
}

const struct journal_entry *journal_at(const struct journal *journal, size_t index)
{
    return &journal->entries[index];
}

/* Drops the oldest entry of the lowest grade that has more than its share. */
static void make_room(struct journal *journal)
{
    size_t counts[GRADE_COUNT] = {0}, at = 0;
    enum journal_grade grade = GRADE_ROUTINE;

    for (size_t i = 0; i < journal->count; i++)
        counts[journal->entries[i].grade]++;
    while (grade < GRADE_GRAVE && counts[grade] <= JOURNAL_CAPACITY / 4)
        grade++;
    while (journal->entries[at].grade != grade)
        at++;
    journal->count--;
    memmove(&journal->entries[at], &journal->entries[at + 1],
            (journal->count - at) * sizeof(*journal->entries));
}

static struct journal_entry *append(struct journal *journal, enum happening what,
                                    enum source source)
{
    if (journal->entries == NULL)
        journal->entries = xcalloc(JOURNAL_CAPACITY, sizeof(*journal->entries));
    if (journal->count == JOURNAL_CAPACITY)
        make_room(journal);
    struct journal_entry *entry = &journal->entries[journal->count++];
    *entry = (struct journal_entry){.serial = ++journal->last_serial,
                                    .wall_ns = clock_wall_ns(),
                                    .at_ns = clock_now_ns(),
                                    .what = what,
                                    .source = source,
                                    .status = STATUS_OK,
                                    .count = 1};
    return entry;
}

static void write_log(const struct journal *journal, enum log_level level, const char *text,
                      const struct note *note)
{
    const struct reason *why = note->what != HAPPENED_RECOVERY ? note->why : NULL;
    char gpu[12], code[12], field[FIELD_NAME_SIZE];

    snprintf(gpu, sizeof(gpu), "%u", journal->gpu);
    snprintf(code, sizeof(code), "%d", why != NULL ? why->code : 0);
    if (note->field != NULL)
        field_familiar_name(note->field, field);
    const struct log_pair pairs[] = {
        {"event", happening_name(note->what)},
        {"gpu", gpu},
        {"source", note->source != SOURCE_COUNT ? source_name(note->source) : NULL},
        {"field", note->field != NULL ? field : NULL},
        {"reason", why != NULL ? status_name(why->status) : NULL},
        {"layer", why != NULL ? layer_name(why->layer) : NULL},
        {"code", why != NULL && why->code != 0 ? code : NULL},
    };
    log_pairs(level, text, pairs, ARRAY_LEN(pairs));
}

static void describe(const struct note *note, char *text, size_t size)
{
    if (note->what == HAPPENED_REBUILD)
        snprintf(text, size, "rebuilding the session");
    else if (note->what == HAPPENED_NEW_WORKER)
        snprintf(text, size, "moving to a new worker");
    else if (note->what != HAPPENED_RECOVERY)
        snprintf(text, size, "%s", note->why->text);
    else if (note->why != NULL)
        snprintf(text, size, "working again after %.1f s", to_seconds(note->outage_ns));
    else
        snprintf(text, size, "the fresh session is alive, after %.1f s",
                 to_seconds(note->outage_ns));
}

void journal_add_note(struct journal *journal, const struct note *note,
                      const struct identity *about)
{
    char text[sizeof(journal->entries->text)];
    bool trouble = note->what == HAPPENED_FAULT || note->what == HAPPENED_MISSING;
    bool lacking = trouble && note->why->status == STATUS_UNSUPPORTED;
    size_t length = is_instance(about)
                        ? (size_t)snprintf(text, sizeof(text), "instance %u: ", about->instance.id)
                        : 0;

    describe(note, text + length, sizeof(text) - length);
    write_log(journal, trouble && !lacking ? LEVEL_WARN : LEVEL_INFO, text, note);
    /* What a GPU lacks is a fact about it, not an event. */
    if (lacking || note->what == HAPPENED_MISSING)
        return;
    struct journal_entry *entry = append(journal, note->what, note->source);
    TEXT_COPY(entry->text, text);
    if (note->what == HAPPENED_FAULT) {
        entry->status = note->why->status;
        entry->grade = entry->status == STATUS_GPU_LOST ? GRADE_GRAVE : GRADE_FAULT;
    }
}

static struct journal_entry *find_burst(const struct journal *journal, const struct xid *xid)
{
    for (size_t i = journal_count(journal); i-- > 0;) {
        struct journal_entry *entry = &journal->entries[i];
        if (entry->what == HAPPENED_XID && entry->xid == xid->code &&
            xid->wall_ns - entry->latest_ns < BURST_NS)
            return entry;
    }
    return NULL;
}

void journal_add_xid(struct journal *journal, const struct xid *xid, bool counted, bool grave)
{
    struct journal_entry *entry = find_burst(journal, xid);
    bool is_new = entry == NULL;

    if (is_new)
        entry = append(journal, HAPPENED_XID, SOURCE_COUNT);
    if (entry->grade != GRADE_GRAVE)
        entry->grade = grave ? GRADE_GRAVE : GRADE_FAULT;
    entry->xid = xid->code;
    entry->latest_ns = xid->wall_ns;
    entry->count += counted && !is_new;
    /* NVML's report is often first, and only the kernel's names the process. */
    if (!is_new && (entry->has_process || xid->pid == 0))
        return;
    int length = snprintf(entry->text, sizeof(entry->text), "Xid %u: %s", xid->code,
                          xid_kind(xid->code)->name);
    entry->has_process = xid->pid != 0;
    if (entry->has_process)
        snprintf(entry->text + length, sizeof(entry->text) - (size_t)length, ", in process %d%s%s",
                 xid->pid, xid->process[0] ? " " : "", xid->process);
    write_log(journal, LEVEL_WARN, entry->text,
              &(struct note){.what = HAPPENED_XID, .source = SOURCE_COUNT});
}

void journal_add_control(struct journal *journal, const char *text)
{
    TEXT_COPY(append(journal, HAPPENED_CONTROL, SOURCE_COUNT)->text, text);
    write_log(journal, LEVEL_INFO, text,
              &(struct note){.what = HAPPENED_CONTROL, .source = SOURCE_COUNT});
}
