#include "tools/capture/reader_state.h"

#include "base/text.h"

#include <math.h>
#include <string.h>

/* A zeroed element at the end of an array whose room is the next power of two. */
#define APPEND(array, count)                                                      \
    ((array) = ((count) & ((count)-1)) == 0                                       \
                   ? xrealloc(array, (count) ? 2 * (count) : 1, sizeof(*(array))) \
                   : (array),                                                     \
     memset(&(array)[(count)++], 0, sizeof(*(array))))

static bool take_index(sqlite3_stmt *row, int column, size_t count, uint32_t *out)
{
    int64_t index = sqlite3_column_int64(row, column);

    *out = (uint32_t)index;
    return index >= 0 && index < (int64_t)count;
}

/* Column 0 is a GPU, and column 1 a time. */
static bool take_place(const struct capture_reader *reader, sqlite3_stmt *row, int *gpu,
                       int64_t *at_ns)
{
    *gpu = sqlite3_column_int(row, 0);
    *at_ns = sqlite3_column_int64(row, 1);
    return *gpu >= CAPTURE_NO_GPU && *gpu < (int)reader->gpu_count && *at_ns >= 0 &&
           *at_ns <= LONGEST_CAPTURE_NS;
}

static bool take_name(void *context, sqlite3_stmt *row, struct reason *why)
{
    struct capture_reader *reader = context;
    struct capture_trace *trace = &reader->trace;
    struct capture_name *name = APPEND(trace->names, trace->name_count);
    char text[CAPTURE_NAME_BYTES];

    guarded_copy_text(row, 0, text, sizeof(text));
    name->text = xstrdup(text);
    reader->name_bytes += strlen(text) + 1;
    if (reader->name_bytes > CAPTURE_ALL_NAME_BYTES) {
        reason_set(why, STATUS_ERROR, "its names are past the limit of %zu MiB",
                   CAPTURE_ALL_NAME_BYTES / MIB);
        return false;
    }
    return take_index(row, 1, trace->name_count - 1, &name->parent) ||
           capture_damaged(why, "a range is older than the one around it");
}

static bool take_process(void *context, sqlite3_stmt *row, struct reason *why)
{
    struct capture_reader *reader = context;
    struct capture_process *process = APPEND(reader->trace.processes, reader->trace.process_count);

    process->pid = sqlite3_column_int64(row, 2);
    process->rank = max_i64(-1, sqlite3_column_int64(row, 3));
    guarded_copy_text(row, 4, process->name, sizeof(process->name));
    return take_place(reader, row, &process->gpu, &process->seen_ns) ||
           capture_damaged(why, "a process has an impossible time or GPU");
}

static bool take_note(void *context, sqlite3_stmt *row, struct reason *why)
{
    struct capture_reader *reader = context;
    struct capture_note *note = APPEND(reader->trace.notes, reader->trace.note_count);

    guarded_copy_text(row, 2, note->topic, sizeof(note->topic));
    guarded_copy_text(row, 3, note->text, sizeof(note->text));
    return take_place(reader, row, &note->gpu, &note->at_ns) ||
           capture_damaged(why, "a note has an impossible time or GPU");
}

static bool take_exact(void *context, sqlite3_stmt *row, struct reason *why)
{
    struct capture_reader *reader = context;
    struct capture_trace *trace = &reader->trace;
    struct capture_exact *exact = APPEND(trace->exact, trace->exact_count);
    double value = sqlite3_column_double(row, 8);

    exact->kind = sqlite3_column_int(row, 2) ? EVENT_RANGE : EVENT_KERNEL;
    exact->passes = sqlite3_column_int64(row, 7);
    exact->value = sqlite3_column_type(row, 8) != SQLITE_NULL && isfinite(value) ? value : NAN;
    return (take_place(reader, row, &exact->gpu, &exact->call) && exact->gpu != CAPTURE_NO_GPU &&
            take_index(row, 3, trace->process_count, &exact->process) &&
            take_index(row, 4, trace->name_count, &exact->name) &&
            take_index(row, 5, trace->name_count, &exact->metric) &&
            take_index(row, 6, trace->name_count, &exact->unit)) ||
           capture_damaged(why, "an exact result's GPU, name or process is missing");
}

bool capture_read_trace(struct capture_reader *reader, struct reason *why)
{
    static const struct row_walk walks[] = {
        {"names", "text, parent", CAPTURE_MAX_NAMES, take_name},
        {"processes", "gpu, seen_ns, pid, rank, name", CAPTURE_MAX_PROCESSES, take_process},
        {"notes", "gpu, at_ns, topic, text", CAPTURE_MAX_NOTES, take_note},
        {"exact", "gpu, call, is_range, process, name, metric, unit, passes, value",
         CAPTURE_MAX_EXACT, take_exact},
    };
    struct capture_name *empty = APPEND(reader->trace.names, reader->trace.name_count);

    empty->text = xstrdup("");
    if (reader->headers->version == 1)
        return true;
    for (size_t i = 0; i < ARRAY_LEN(walks); i++) {
        if (!guarded_walk(&reader->file, &walks[i], reader, why))
            return false;
    }
    return guarded_check_table(&reader->file, "events", why) &&
           guarded_select(&reader->file, "SELECT max(rowid) FROM events", NULL,
                          &reader->last_event_row, 0, why);
}

void capture_free_trace(struct capture_trace *trace)
{
    for (size_t i = 0; i < trace->name_count; i++)
        free((char *)trace->names[i].text);
    free(trace->names);
    free(trace->processes);
    free(trace->notes);
    free(trace->exact);
}
