#include "tools/capture/writer_state.h"

#include "tools/capture/event_block.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define OTHER_NAMES "(names past the limit)"

enum {
    MOST_WAITING_EVENTS = 8 * BLOCK_EVENTS,
    PARENT_DIGITS = 8
};

static uint32_t add_name(struct capture_writer *writer, const char *text, uint32_t parent,
                         bool is_last)
{
    char key[PARENT_DIGITS + CAPTURE_NAME_BYTES];

    snprintf(key, sizeof(key), "%0*x%s", PARENT_DIGITS, parent, text);
    uint32_t *number = text_map_get(&writer->names, key);
    if (number != NULL)
        return *number;
    size_t bytes = writer->name_bytes + strlen(key + PARENT_DIGITS) + 1;
    if (!is_last && (writer->names.count + 1 >= CAPTURE_MAX_NAMES ||
                     bytes + sizeof(OTHER_NAMES) > CAPTURE_ALL_NAME_BYTES))
        return 0;
    writer->name_bytes = bytes;
    number = text_map_put(&writer->names, key, sizeof(*number));
    *number = (uint32_t)writer->names.count;
    writer_execute(writer, "INSERT INTO names VALUES (%u, %Q, %u)", *number, key + PARENT_DIGITS,
                   parent);
    return *number;
}

uint32_t capture_add_name(struct capture_writer *writer, const char *text, uint32_t parent)
{
    pthread_mutex_lock(&writer->lock);
    uint32_t number = add_name(writer, text, parent, false);
    if (number == 0)
        number = add_name(writer, OTHER_NAMES, 0, true);
    pthread_mutex_unlock(&writer->lock);
    return number;
}

int capture_add_process(struct capture_writer *writer, const struct capture_process *process)
{
    pthread_mutex_lock(&writer->lock);
    int position =
        writer->process_count < CAPTURE_MAX_PROCESSES ? (int)writer->process_count++ : -1;
    if (position >= 0)
        writer_execute(writer, "INSERT INTO processes VALUES (%d, %d, %lld, %lld, %lld, %Q)",
                       position, process->gpu, (long long)process->seen_ns, (long long)process->pid,
                       (long long)process->rank, process->name);
    pthread_mutex_unlock(&writer->lock);
    return position;
}

void capture_add_note(struct capture_writer *writer, const struct capture_note *note)
{
    pthread_mutex_lock(&writer->lock);
    if (writer->note_count++ < CAPTURE_MAX_NOTES)
        writer_execute(writer, "INSERT INTO notes VALUES (%d, %lld, %Q, %Q)", note->gpu,
                       (long long)note->at_ns, note->topic, note->text);
    pthread_mutex_unlock(&writer->lock);
}

bool capture_add_exact(struct capture_writer *writer, const struct capture_exact *exact)
{
    char value[32] = "NULL";

    if (isfinite(exact->value))
        sqlite3_snprintf(sizeof(value), value, "%!.17g", exact->value);
    pthread_mutex_lock(&writer->lock);
    bool fits = writer->exact_count++ < CAPTURE_MAX_EXACT;
    if (fits)
        writer_execute(writer, "INSERT INTO exact VALUES (%d, %lld, %d, %u, %u, %u, %u, %lld, %s)",
                       exact->gpu, (long long)exact->call, exact->kind == EVENT_RANGE,
                       exact->process, exact->name, exact->metric, exact->unit,
                       (long long)exact->passes, value);
    writer->has_data = true;
    pthread_mutex_unlock(&writer->lock);
    return fits;
}

static int compare_events(const void *first, const void *second)
{
    const struct capture_event *a = first, *b = second;

    if (a->gpu != b->gpu)
        return a->gpu - b->gpu;
    return (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

void writer_flush_events(struct capture_writer *writer)
{
    struct capture_event *events = (void *)writer->events.data;
    size_t count = writer->events.length / sizeof(*events);
    struct buffer block = {0};

    if (count == 0)
        return;
    qsort(events, count, sizeof(*events), compare_events);
    for (size_t first = 0, i = 0; i < count; i++) {
        event_encode(&block, events[i > first ? i - 1 : i].start_ns, &events[i]);
        if (i + 1 < count && events[i + 1].gpu == events[i].gpu && i + 1 - first < BLOCK_EVENTS)
            continue;
        writer_insert_block(writer, &block, "INSERT INTO events VALUES (NULL, %d, %lld, ?)",
                            events[i].gpu, (long long)events[first].start_ns);
        first = i + 1;
    }
    buffer_free(&block);
    buffer_clear(&writer->events);
}

void capture_add_event(struct capture_writer *writer, const struct capture_event *event)
{
    pthread_mutex_lock(&writer->lock);
    buffer_append(&writer->events, event, sizeof(*event));
    if (writer->events.length >= MOST_WAITING_EVENTS * sizeof(*event))
        writer_flush_events(writer);
    pthread_mutex_unlock(&writer->lock);
}
