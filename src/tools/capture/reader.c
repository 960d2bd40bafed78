#include "tools/capture/reader.h"

#include "tools/capture/command_line.h"
#include "tools/capture/reader_state.h"

#include <endian.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define NEXT_ROW " FROM timeline WHERE rowid > ?1 ORDER BY rowid LIMIT 1"

static bool select_number(struct capture_reader *reader, const char *sql, int64_t *to,
                          struct reason *why)
{
    return guarded_select(&reader->file, sql, NULL, to, 0, why);
}

static bool open_timeline(struct capture_reader *reader, struct reason *why)
{
    int64_t pages = 0, page_bytes = 0;

    if (!guarded_check_table(&reader->file, "timeline", why) ||
        !select_number(reader, "SELECT max(rowid) FROM timeline", &reader->last_row, why) ||
        !select_number(reader, "SELECT end_ns FROM timeline ORDER BY rowid DESC LIMIT 1",
                       &reader->length_ns, why) ||
        !select_number(reader, "PRAGMA page_count", &pages, why) ||
        !select_number(reader, "PRAGMA page_size", &page_bytes, why))
        return false;
    if (reader->length_ns < 0 || reader->length_ns > LONGEST_CAPTURE_NS)
        return capture_damaged(why, "its length is negative or past the limit of 9 years");
    if (reader->headers->version > 1) /* the last row may be another GPU's */
        reader->length_ns = LONGEST_CAPTURE_NS;
    reader->file_bytes = pages * page_bytes;
    /* A query for each row, so that no lock is kept from a running recorder. */
    reader->next_row =
        guarded_prepare(&reader->file,
                        reader->headers->version == 1
                            ? "SELECT rowid, start_ns, end_ns, gap, samples, 0 = ?2" NEXT_ROW
                            : "SELECT rowid, start_ns, end_ns, gap, CASE gpu WHEN ?2 THEN samples "
                              "END, gpu = ?2" NEXT_ROW,
                        why);
    return reader->next_row != NULL;
}

enum status capture_open(const char *path, struct capture_reader **out, struct reason *why)
{
    struct capture_reader *reader = xcalloc(1, sizeof(*reader));

    *out = NULL;
    if (!guarded_open(&reader->file, path, why) || !capture_read_headers(reader, why) ||
        !capture_read_trace(reader, why) || !open_timeline(reader, why)) {
        capture_close(reader);
        return why->status;
    }
    guarded_begin_blocks(&reader->file);
    *out = reader;
    return STATUS_OK;
}

void capture_close(struct capture_reader *reader)
{
    if (reader == NULL)
        return;
    sqlite3_finalize(reader->next_row);
    guarded_close(&reader->file);
    buffer_free(&reader->block);
    capture_free_trace(&reader->trace);
    free(reader->headers);
    free(reader);
}

void capture_hide_arguments(struct capture_reader *reader)
{
    for (size_t i = 0; i < reader->gpu_count; i++)
        command_line_shorten(&reader->headers[i]);
}

const struct capture_header *capture_header(const struct capture_reader *reader)
{
    return &reader->headers[reader->gpu];
}

size_t capture_gpu_count(const struct capture_reader *reader)
{
    return reader->gpu_count;
}

void capture_select_gpu(struct capture_reader *reader, size_t position)
{
    reader->gpu = position;
    capture_rewind(reader);
}

const struct capture_trace *capture_trace(const struct capture_reader *reader)
{
    return &reader->trace;
}

const struct capture_ending *capture_ending(const struct capture_reader *reader)
{
    return &reader->ending;
}

int capture_find_role(const struct capture_header *header, const char *role)
{
    for (size_t i = 0; i < header->metric_count; i++) {
        if (strcmp(header->metrics[i].role, role) == 0)
            return (int)i;
    }
    return -1;
}

/* Shared pages or a column's default could make a small file take as long as a huge one. */
static bool count_bytes(struct capture_reader *reader, struct reason *why)
{
    for (int i = 0; i < sqlite3_column_count(reader->next_row); i++) {
        int type = sqlite3_column_type(reader->next_row, i);
        if (type == SQLITE_TEXT || type == SQLITE_BLOB)
            reader->bytes_read += sqlite3_column_bytes(reader->next_row, i);
    }
    return reader->bytes_read <= reader->file_bytes ||
           capture_damaged(why, "its blocks are larger than the file");
}

static bool take_row(struct capture_reader *reader, struct reason *why)
{
    sqlite3_stmt *row = reader->next_row;
    int64_t id = sqlite3_column_int64(row, 0), start_ns = sqlite3_column_int64(row, 1);
    const void *samples = sqlite3_column_blob(row, 4);
    size_t size = (size_t)sqlite3_column_bytes(row, 4);
    size_t sample_size =
        (CAPTURE_TIME_WORDS + capture_header(reader)->metric_count) * CAPTURE_WORD_BYTES;

    if (id > reader->row && !sqlite3_column_int(row, 5)) { /* another GPU's */
        reader->row = id;
        reader->gap[0] = '\0';
        return true;
    }
    reader->row_end_ns = sqlite3_column_int64(row, 2);
    guarded_copy_text(row, 3, reader->gap, sizeof(reader->gap));
    if (id <= reader->row || start_ns < reader->position_ns || reader->row_end_ns <= start_ns ||
        reader->row_end_ns > reader->length_ns)
        return capture_damaged(why, "its blocks are out of order");
    if (size % sample_size != 0 || (size == 0) != (reader->gap[0] != '\0'))
        return capture_damaged(why, "a block has the wrong size");
    reader->row = id;
    reader->position_ns = start_ns;
    reader->block_offset = 0;
    buffer_clear(&reader->block);
    if (size > 0)
        buffer_append(&reader->block, samples, size);
    return true;
}

static bool load_row(struct capture_reader *reader, struct reason *why)
{
    guarded_renew(&reader->file);
    sqlite3_bind_int64(reader->next_row, 1, reader->row);
    sqlite3_bind_int64(reader->next_row, 2, (int64_t)reader->gpu);

    int result = sqlite3_step(reader->next_row);
    bool ok = result == SQLITE_ROW    ? count_bytes(reader, why) && take_row(reader, why)
              : result == SQLITE_DONE ? capture_damaged(why, "a block is missing")
                                      : guarded_failed(&reader->file, why);
    sqlite3_reset(reader->next_row);
    return ok;
}

static uint32_t take_word(struct capture_reader *reader)
{
    uint32_t word;

    memcpy(&word, reader->block.data + reader->block_offset, sizeof(word));
    reader->block_offset += sizeof(word);
    return le32toh(word);
}

static bool take_sample(struct capture_reader *reader, struct capture_entry *out,
                        struct reason *why)
{
    *out = (struct capture_entry){.values = reader->values};
    out->start_ns = reader->position_ns + take_word(reader);
    out->end_ns = reader->position_ns = out->start_ns + take_word(reader);
    for (size_t i = 0; i < capture_header(reader)->metric_count; i++) {
        uint32_t bits = take_word(reader);
        float value;
        memcpy(&value, &bits, sizeof(value));
        reader->values[i] = isfinite(value) ? value : NAN;
    }
    return (out->end_ns > out->start_ns && out->end_ns <= reader->row_end_ns) ||
           capture_damaged(why, "a sample lies outside its block");
}

bool capture_next(struct capture_reader *reader, struct capture_entry *out, struct reason *why)
{
    why->status = STATUS_OK;
    while (reader->block_offset == reader->block.length) {
        if (reader->row >= reader->last_row || !load_row(reader, why))
            return false;
        if (reader->gap[0] != '\0') {
            *out = (struct capture_entry){
                .start_ns = reader->position_ns, .end_ns = reader->row_end_ns, .gap = reader->gap};
            reader->position_ns = reader->row_end_ns;
            return true;
        }
    }
    return take_sample(reader, out, why);
}

void capture_rewind(struct capture_reader *reader)
{
    reader->row = reader->position_ns = reader->bytes_read = 0;
    reader->block_offset = 0;
    buffer_clear(&reader->block);
}
