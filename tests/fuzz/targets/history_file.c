/*
 * The history's file, and a query of it. The input is the query, a newline, and one block. Its
 * checksum is put right, so that changes get past it; the block is also tried as it stands.
 * The query is also tried as a time for --from and --to.
 */
#include "codec/recorder.h"
#include "rpc/server/recorder.h"
#include "services/history/past.h"
#include "surroundings.h"
#include "tools/recorded/typed_time.h"

#include <math.h>
#include <zlib.h>

#define NOW INT64_C(1800000000)

static void check_answer(struct past *past, const char *text)
{
    struct history_query query = {0};
    struct arena arena = {0};
    struct buffer error = {0}, json = {0};
    const struct doc_history *history =
        recorder_read_query(text, &arena, &query, NULL, &error)
            ? past_answer(&arena, past, &query, NULL, NOW, 0.25, &error)
            : NULL;
    struct doc_history again = {0};

    REQUIRE((history == NULL) == (error.length > 0));
    if (history != NULL) {
        size_t numbers = 0;
        FOR_EACH(series, history->series) {
            FOR_EACH(column, series->columns)
                numbers += column->mean.count + column->min.count + column->max.count;
        }
        REQUIRE(numbers <= HISTORY_MOST_NUMBERS);
        codec_write(&history_schema, history, &json);
        REQUIRE(codec_read(&history_schema, json.data, json.length, &arena, &again, &error));
    }
    arena_free(&arena);
    buffer_free(&error);
    buffer_free(&json);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = text_of(data, size), *newline = memchr(text, '\n', size);
    char *block = newline != NULL ? newline + 1 : text + size;
    size_t length = (size_t)(text + size - block);
    struct past past = {0}, again = {0};
    struct buffer file = {0};
    double time;

    if (newline != NULL)
        *newline = '\0';
    if (typed_time_parse(text, NOW, NAN, &time))
        REQUIRE(isfinite(time) && typed_time_parse(text, NOW, time, &time));
    past_read(&past, block, length, NOW);
    if (length > 8) {
        uint32_t checksum = (uint32_t)crc32_z(0, (unsigned char *)block + 8, length - 8);
        memcpy(block + 4, &checksum, sizeof(checksum));
        past_read(&past, block, length, NOW);
    }
    check_answer(&past, text);
    past_write(&past, true, &file);
    REQUIRE(file.length <= past.count * FILE_BYTES_PER_SERIES / 2);
    REQUIRE(past_read(&again, file.data, file.length, NOW) && again.count == past.count);
    past_clear(&past);
    past_clear(&again);
    buffer_free(&file);
    free(text);
    return 0;
}
