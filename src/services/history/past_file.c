/*
 * The history's file is a row of blocks, each with its own checksum and of use without the others.
 * So damage costs only the blocks that it hits, and saving is mostly appending.
 */
#include "base/clock.h"
#include "base/text.h"
#include "services/history/past.h"

#include <errno.h>
#include <string.h>
#include <zlib.h>

#define MAGIC "WGH1" /* its digit is the format's version */

enum {
    MINUTES_PER_BLOCK = 120
};

/* The rows of the minutes follow it, then those of the seconds, then the processes. */
struct block_head {
    char magic[4];
    uint32_t crc32; /* of the rest of the block */
    int64_t first_minute, first_second;
    uint16_t minute_count, second_count, stay_count, simulated;
    struct series_name name;
};

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ && sizeof(struct block_head) == 360 &&
                   sizeof(struct minute_row) == 136 && sizeof(struct second_row) == 44 &&
                   sizeof(struct process_stay) == 216,
               "another layout needs another version");

static uint32_t checksum_of(const char *block, size_t length)
{
    size_t skipped = offsetof(struct block_head, first_minute);

    return (uint32_t)crc32_z(0, (const unsigned char *)block + skipped, length - skipped);
}

static void write_block(const struct gpu_series *series, struct block_head head, int64_t stays_from,
                        struct buffer *out)
{
    size_t start = out->length;

    buffer_append(out, &head, sizeof(head));
    for (int64_t i = 0; i < head.minute_count; i++)
        buffer_append(out, series_minute(series, head.first_minute + i), sizeof(struct minute_row));
    for (int64_t i = 0; i < head.second_count; i++)
        buffer_append(out, series_second(series, head.first_second + i), sizeof(struct second_row));
    for (size_t i = 0; i < series->stay_count; i++) {
        if (series->stays[i].last < stays_from)
            continue;
        buffer_append(out, &series->stays[i], sizeof(series->stays[i]));
        head.stay_count++;
    }
    memcpy(head.magic, MAGIC, sizeof(head.magic));
    head.name = series->name;
    memcpy(out->data + start, &head, sizeof(head));
    head.crc32 = checksum_of(out->data + start, out->length - start);
    memcpy(out->data + start, &head, sizeof(head));
}

static void write_series(const struct gpu_series *series, int64_t from, bool simulated,
                         struct buffer *out)
{
    int64_t last_minute = series->newest / 60;
    int64_t second = max_i64(from, series->newest - KEPT_SECONDS + 1);

    while (second < series->newest && series_second(series, second)->watched == 0)
        second++;
    for (int64_t minute = max_i64(from / 60, last_minute - KEPT_MINUTES + 1);
         minute <= last_minute;) {
        if (minute < last_minute && series_minute(series, minute)->watched == 0) {
            minute++;
            continue;
        }
        int64_t count = min_i64(MINUTES_PER_BLOCK, last_minute - minute + 1);
        bool is_last = minute + count > last_minute;
        write_block(series,
                    (struct block_head){.first_minute = minute,
                                        .first_second = second,
                                        .minute_count = (uint16_t)count,
                                        .second_count =
                                            (uint16_t)(is_last ? series->newest - second + 1 : 0),
                                        .simulated = simulated},
                    is_last ? from : NEVER, out);
        minute += count;
    }
}

void past_write(struct past *past, bool whole, struct buffer *out)
{
    for (size_t i = 0; i < past->count; i++) {
        struct gpu_series *series = past->series[i];
        series_sum_up(series);
        if (whole || series->unsaved_from != NEVER)
            write_series(series, whole ? 0 : series->unsaved_from, past->simulated, out);
        series->unsaved_from = NEVER;
    }
}

static void tame(char *text, size_t size)
{
    text[size - 1] = '\0';
    text_make_printable(text);
}
#define TAME(array) tame(array, sizeof(array))

static bool take_stays(struct gpu_series *series, const char *at, size_t count, int64_t now)
{
    struct process_stay stay;

    for (size_t i = 0; i < count; i++) {
        memcpy(&stay, at + i * sizeof(stay), sizeof(stay));
        if (stay.first < 0 || stay.first > stay.last || stay.last > now)
            return false;
        TAME(stay.name);
        TAME(stay.job);
        TAME(stay.pod_uid);
        TAME(stay.container_id);
        series_note_stay(series, &stay);
    }
    return true;
}

/* False if some of it lies ahead, as after the clock has been set back. */
static bool take_block(struct past *past, struct block_head *head, const char *at, int64_t now)
{
    TAME(head->name.uuid);
    TAME(head->name.name);
    TAME(head->name.bus_id);
    TAME(head->name.instance_uuid);
    TAME(head->name.profile);
    if (head->first_minute < 0 || head->first_minute > now / 60 || head->first_second < 0 ||
        head->first_second > INT64_MAX / 2 || head->name.gpu >= MAX_GPUS)
        return false;
    struct gpu_series *series = past_series(past, &head->name, now);
    if (series == NULL)
        return false;
    past->simulated |= head->simulated != 0;
    for (int64_t i = 0; i < head->minute_count; i++, at += sizeof(struct minute_row)) {
        if (head->first_minute + i > now / 60)
            return false;
        struct minute_row *row = series_change_minute(series, head->first_minute + i);
        if (row != NULL)
            memcpy(row, at, sizeof(*row));
    }
    for (int64_t i = 0; i < head->second_count; i++, at += sizeof(struct second_row)) {
        if (head->first_second + i > now)
            return false;
        struct second_row *row = series_change_second(series, head->first_second + i);
        if (row != NULL)
            memcpy(row, at, sizeof(*row));
    }
    series->unsummed_from = series->unsaved_from = NEVER;
    return take_stays(series, at, head->stay_count, now);
}

/* 0 unless a sound block starts here. */
static size_t block_length(const char *bytes, size_t left, struct block_head *head)
{
    memcpy(head, bytes, sizeof(*head));
    size_t length = sizeof(*head) + head->minute_count * sizeof(struct minute_row) +
                    head->second_count * sizeof(struct second_row) +
                    head->stay_count * sizeof(struct process_stay);

    return memcmp(head->magic, MAGIC, sizeof(head->magic)) == 0 &&
                   head->minute_count <= MINUTES_PER_BLOCK && head->second_count <= KEPT_SECONDS &&
                   head->stay_count <= KEPT_STAYS && length <= left &&
                   head->crc32 == checksum_of(bytes, length)
               ? length
               : 0;
}

bool past_read(struct past *past, const char *bytes, size_t length, int64_t now)
{
    struct block_head head;
    bool is_whole = true;
    size_t at = 0;

    while (length - at >= sizeof(head)) {
        size_t taken = block_length(bytes + at, length - at, &head);
        if (taken > 0) {
            is_whole &= take_block(past, &head, bytes + at + sizeof(head), now);
            at += taken;
            continue;
        }
        const char *next = memmem(bytes + at + 1, length - at - 1, MAGIC, strlen(MAGIC));
        at = next != NULL ? (size_t)(next - bytes) : length;
        is_whole = false;
    }
    return is_whole && at == length;
}

int past_load(struct past *past, const char *folder, int64_t now, size_t *file_bytes)
{
    struct buffer path = {0}, bytes = {0};

    buffer_printf(&path, "%s/" HISTORY_FILE, folder);
    int error = buffer_read_file(&bytes, path.data, (size_t)MAX_SERIES * FILE_BYTES_PER_SERIES);
    if (error == 0 && !past_read(past, bytes.data, bytes.length, now))
        error = EILSEQ;
    *file_bytes = bytes.length;
    buffer_free(&path);
    buffer_free(&bytes);
    return error;
}
