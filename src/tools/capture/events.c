/* Each block is in order, but blocks overlap. So those that have begun are merged, by a heap. */
#include "tools/capture/events.h"

#include "tools/capture/event_block.h"
#include "tools/capture/reader_state.h"

#include <string.h>

enum {
    MOST_BLOCKS = 1 << 21,
    MOST_OPEN_MIB = 256
};

struct listed_block {
    int64_t start_ns, row;
    int gpu;
};

struct open_block {
    struct capture_event next;
    const uint8_t *at;
    size_t size;
    uint8_t bytes[];
};

struct event_reader {
    struct capture_reader *capture;
    int gpu;
    sqlite3_stmt *load; /* NULL until the blocks are listed */
    struct buffer list; /* of struct listed_block, by their starts */
    size_t opened;
    struct open_block **heap;
    size_t heap_count, open_bytes;
    int64_t bytes_read;
};

struct event_reader *events_open(struct capture_reader *capture, int gpu)
{
    struct event_reader *reader = xcalloc(1, sizeof(*reader));

    reader->capture = capture;
    reader->gpu = gpu;
    return reader;
}

void events_close(struct event_reader *reader)
{
    if (reader == NULL)
        return;
    for (size_t i = 0; i < reader->heap_count; i++)
        free(reader->heap[i]);
    free(reader->heap);
    buffer_free(&reader->list);
    sqlite3_finalize(reader->load);
    free(reader);
}

static size_t listed_count(const struct event_reader *reader)
{
    return reader->list.length / sizeof(struct listed_block);
}

static bool list_block(void *context, sqlite3_stmt *row, struct reason *why)
{
    struct event_reader *reader = context;
    struct listed_block block = {sqlite3_column_int64(row, 1), sqlite3_column_int64(row, 0),
                                 sqlite3_column_int(row, 2)};

    if (block.row > reader->capture->last_event_row)
        return true;
    if (block.start_ns < 0 || block.start_ns > LONGEST_CAPTURE_NS || block.gpu < CAPTURE_NO_GPU ||
        block.gpu >= (int)reader->capture->gpu_count)
        return capture_damaged(why, "a block of kernels has an impossible time or GPU");
    if (reader->gpu == EVENTS_OF_ALL_GPUS || block.gpu == CAPTURE_NO_GPU ||
        block.gpu == reader->gpu)
        buffer_append(&reader->list, &block, sizeof(block));
    return true;
}

static int compare_blocks(const void *first, const void *second)
{
    const struct listed_block *a = first, *b = second;

    if (a->start_ns != b->start_ns)
        return a->start_ns < b->start_ns ? -1 : 1;
    return (a->row > b->row) - (a->row < b->row);
}

static bool list_blocks(struct event_reader *reader, struct reason *why)
{
    struct guarded_db *file = &reader->capture->file;
    const struct row_walk walk = {"events", "rowid, start_ns, gpu", MOST_BLOCKS, list_block};

    buffer_clear(&reader->list);
    if (!guarded_walk(file, &walk, reader, why))
        return false;
    if (listed_count(reader) > 0)
        qsort(reader->list.data, listed_count(reader), sizeof(struct listed_block), compare_blocks);
    reader->heap = xrealloc(reader->heap, listed_count(reader) + 1, sizeof(struct open_block *));
    reader->load = guarded_prepare(file, "SELECT events FROM events WHERE rowid = ?", why);
    return reader->load != NULL;
}

static bool advance(const struct event_reader *reader, struct open_block *block, struct reason *why)
{
    const struct capture_trace *trace = &reader->capture->trace;
    const struct capture_event *event = &block->next;

    if (!event_decode(&block->at, block->bytes + block->size, &block->next) ||
        (event->kind == EVENT_RANGE) != (event->gpu == CAPTURE_NO_GPU))
        return capture_damaged(why, "a block of kernels cannot be decoded");
    return (event->name < trace->name_count && event->range < trace->name_count &&
            event->process < trace->process_count) ||
           capture_damaged(why, "a kernel's name or process is missing");
}

static void push(struct event_reader *reader, struct open_block *block)
{
    struct open_block **heap = reader->heap;
    size_t at = reader->heap_count++;

    for (; at > 0 && heap[(at - 1) / 2]->next.start_ns > block->next.start_ns; at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = block;
}

/* Puts the block in the place of the first. */
static void sink(struct event_reader *reader, struct open_block *block)
{
    struct open_block **heap = reader->heap;
    size_t at = 0;

    for (size_t child; (child = 2 * at + 1) < reader->heap_count; at = child) {
        child += child + 1 < reader->heap_count &&
                 heap[child + 1]->next.start_ns < heap[child]->next.start_ns;
        if (heap[child]->next.start_ns >= block->next.start_ns)
            break;
        heap[at] = heap[child];
    }
    heap[at] = block;
}

static bool take_block(struct event_reader *reader, const struct listed_block *listed,
                       struct reason *why)
{
    const void *bytes = sqlite3_column_blob(reader->load, 0);
    size_t size = (size_t)sqlite3_column_bytes(reader->load, 0);

    reader->bytes_read += (int64_t)size;
    if (size == 0 || reader->bytes_read > reader->capture->file_bytes)
        return capture_damaged(why, "its blocks are empty, or larger than the file");
    reader->open_bytes += sizeof(struct open_block) + size;
    if (reader->open_bytes > MOST_OPEN_MIB * MIB) {
        reason_set(why, STATUS_ERROR, "too many of its blocks overlap in time: the limit is %d MiB",
                   MOST_OPEN_MIB);
        return false;
    }
    struct open_block *block = xcalloc(1, sizeof(*block) + size);
    block->next = (struct capture_event){.start_ns = listed->start_ns, .gpu = listed->gpu};
    block->at = memcpy(block->bytes, bytes, size);
    block->size = size;
    if (!advance(reader, block, why)) {
        free(block);
        return false;
    }
    push(reader, block);
    return true;
}

static bool open_block(struct event_reader *reader, const struct listed_block *listed,
                       struct reason *why)
{
    guarded_renew(&reader->capture->file);
    sqlite3_bind_int64(reader->load, 1, listed->row);

    int result = sqlite3_step(reader->load);
    bool ok = result == SQLITE_ROW    ? take_block(reader, listed, why)
              : result == SQLITE_DONE ? capture_damaged(why, "a block is missing")
                                      : guarded_failed(&reader->capture->file, why);
    sqlite3_reset(reader->load);
    return ok;
}

static bool open_due_blocks(struct event_reader *reader, struct reason *why)
{
    for (; reader->opened < listed_count(reader); reader->opened++) {
        const struct listed_block *listed =
            (const struct listed_block *)(void *)reader->list.data + reader->opened;
        if (reader->heap_count > 0 && listed->start_ns > reader->heap[0]->next.start_ns)
            break;
        if (!open_block(reader, listed, why))
            return false;
    }
    return true;
}

bool events_next(struct event_reader *reader, struct capture_event *out, struct reason *why)
{
    why->status = STATUS_OK;
    if (reader->capture->last_event_row <= 0 ||
        (reader->load == NULL && !list_blocks(reader, why)) || !open_due_blocks(reader, why) ||
        reader->heap_count == 0)
        return false;
    struct open_block *first = reader->heap[0];

    *out = first->next;
    if (first->at == first->bytes + first->size) {
        reader->open_bytes -= sizeof(*first) + first->size;
        sink(reader, reader->heap[--reader->heap_count]);
        free(first);
        return true;
    }
    if (!advance(reader, first, why))
        return false;
    sink(reader, first);
    return true;
}
