#include "compat/wire/series.h"

#include <string.h>

static bool holds_text(const struct series *series)
{
    return wire_field_type(series->field) == DCGM_FT_STRING;
}

/* A blank takes no place among the texts, so an outage pushes none out. */
static int64_t number_text(struct series *series, const struct wire_sample *sample)
{
    int blank = wire_blank_number(series->field, sample);

    if (blank >= 0)
        return -1 - blank;
    if (series->text_count == 0 ||
        strcmp(series->texts[(series->text_count - 1) % SERIES_TEXTS], sample->text) != 0) {
        if (series->text_count < SERIES_TEXTS)
            series->texts =
                xrealloc(series->texts, (size_t)series->text_count + 1, VALUE_TEXT_SIZE);
        text_copy(series->texts[series->text_count++ % SERIES_TEXTS], VALUE_TEXT_SIZE,
                  sample->text);
    }
    return series->text_count - 1;
}

void series_add(struct series *series, const struct wire_sample *sample, int64_t keep_ns)
{
    series->newest = (struct stored_sample){
        .at_ns = sample->time_us * 1000,
        .integer = holds_text(series) ? number_text(series, sample) : sample->integer};
    ring_add(&series->ring, series->budget, (struct retention){.keep_ns = keep_ns}, series->newest);
}

void series_clear(struct series *series)
{
    ring_clear(&series->ring, series->budget);
    free(series->texts);
}

/* False if its text is no longer kept. */
static bool unpack(const struct series *series, const struct stored_sample *stored,
                   struct wire_sample *out)
{
    *out = (struct wire_sample){.time_us = stored->at_ns / 1000, .integer = stored->integer};
    if (!holds_text(series))
        return true;
    if (stored->integer < 0)
        *out = wire_blank(series->field, (int)(-1 - stored->integer), out->time_us);
    else
        out->text = series->texts[stored->integer % SERIES_TEXTS];
    return stored->integer < 0 || stored->integer >= series->text_count - SERIES_TEXTS;
}

struct wire_sample series_newest(const struct series *series)
{
    struct wire_sample sample;

    if (series->newest.at_ns == 0)
        return wire_no_sample(series->field, DCGM_ST_NO_DATA);
    unpack(series, &series->newest, &sample);
    return sample;
}

struct sample_cursor series_seek(const struct series *series, int64_t from_us)
{
    return ring_seek(&series->ring, min_i64(max_i64(from_us, 0), INT64_MAX / 1000) * 1000);
}

bool series_next(const struct series *series, struct sample_cursor *cursor, struct wire_sample *out)
{
    struct stored_sample stored;

    while (ring_next(&series->ring, cursor, &stored)) {
        if (unpack(series, &stored, out))
            return true;
    }
    return false;
}
