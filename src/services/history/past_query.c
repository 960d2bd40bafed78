/* Turns a stretch of the series into a document, at a step that keeps it within the limits. */
#include "base/text.h"
#include "services/history/past.h"
#include "sources/nvidia/xid/pci_address.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <strings.h>

enum {
    USUAL_POINTS = 600,
    MOST_GAPS = 100,
};

static double time_of(const struct history_range *range, int64_t second)
{
    return round(((double)second + range->offset) * 1e3) / 1e3;
}

static struct code_tally tally_of(const struct gpu_series *series, enum history_column column,
                                  int64_t from, int64_t step)
{
    struct code_tally tally = {0};

    for (int64_t second = from; step < 60 && second < from + step; second++) {
        uint16_t code = series_second(series, second)->codes[column];
        code_tally_add(&tally, column, code, code, code, 1);
    }
    for (int64_t minute = from / 60; step >= 60 && minute < (from + step) / 60; minute++) {
        const struct minute_row *row = series_minute(series, minute);
        code_tally_add(&tally, column, row->min[column], row->mean[column], row->max[column],
                       (unsigned)__builtin_popcountll(row->watched));
    }
    return tally;
}

static number_array numbers(struct arena *arena, int64_t count)
{
    return (number_array){arena_alloc(arena, (size_t)count, sizeof(double)), (size_t)count, 0};
}

static void describe_column(struct arena *arena, const struct gpu_series *series,
                            enum history_column column, const struct history_range *range,
                            struct doc_series *out)
{
    struct doc_history_column values = {.key = history_columns[column].key,
                                        .unit = history_columns[column].unit,
                                        .mean = numbers(arena, range->count)};
    bool has_any = false;

    if (range->step > 1) {
        values.min = numbers(arena, range->count);
        values.max = numbers(arena, range->count);
    }
    for (int64_t i = 0; i < range->count; i++) {
        struct code_tally tally =
            tally_of(series, column, range->start + i * range->step, range->step);
        has_any |= tally.weight > 0;
        values.mean.items[i] = code_value(column, code_tally_mean(&tally, column));
        if (range->step > 1) {
            values.min.items[i] = code_value(column, tally.min);
            values.max.items[i] = code_value(column, tally.max);
        }
    }
    if (has_any)
        *ARRAY_ADD(arena, &out->columns) = values;
}

/* Past the limit, the last gap takes in the later ones, so that none passes for watched time. */
static void describe_gaps(struct arena *arena, const struct gpu_series *series,
                          const struct history_range *range, struct doc_series *out)
{
    int64_t end = range->end, last_end = -1;

    for (int64_t second = range->start, length; second < end; second += length) {
        uint64_t watched = series_minute(series, second / 60)->watched;
        bool is_uniform = second % 60 == 0 && (watched == 0 || watched + 1 == UINT64_C(1) << 60);
        length = is_uniform ? min_i64(60, end - second) : 1;
        if (range->step < 60 && second > series->newest - KEPT_SECONDS) {
            watched = series_second(series, second)->watched != 0 ? UINT64_MAX : 0;
            length = 1;
        }
        if (watched >> second % 60 & 1)
            continue;
        if (second != last_end && out->gaps.count < MOST_GAPS)
            ARRAY_ADD(arena, &out->gaps)->from = time_of(range, second);
        last_end = second + length;
        out->gaps.items[out->gaps.count - 1].to = time_of(range, last_end);
    }
}

doc_process_stays series_describe_processes(struct arena *arena, const struct gpu_series *series,
                                            const struct history_range *range)
{
    doc_process_stays stays = {0};

    for (const struct process_stay *stay = series->stays; stay < series->stays + series->stay_count;
         stay++) {
        if (stay->last < range->start || stay->first >= range->end)
            continue;
        *ARRAY_ADD(arena, &stays) = (struct doc_process_stay){
            .pid = stay->pid,
            .name = arena_text(arena, stay->name),
            .from = time_of(range, stay->first),
            .to = time_of(range, stay->last),
            .memory_bytes = integer_if(stay->memory_bytes >= 0, stay->memory_bytes),
            .instance = integer_if(stay->instance >= 0, stay->instance),
            .job = arena_text(arena, stay->job),
            .pod_uid = arena_text(arena, stay->pod_uid),
            .container_id = arena_text(arena, stay->container_id)};
    }
    return stays;
}

static uint32_t columns_of(const struct gpu_series *series, uint32_t wanted)
{
    for (enum history_column column = 0; series_is_instance(series) && column < HISTORY_COLUMNS;
         column++) {
        if (!field_is_per_instance(field_by_id(history_columns[column].field_id)))
            wanted &= ~(UINT32_C(1) << column);
    }
    return wanted;
}

struct doc_series series_describe(struct arena *arena, struct gpu_series *series,
                                  const struct history_range *range, uint32_t columns)
{
    const struct series_name *name = &series->name;
    struct doc_series out = {
        .gpu = name->gpu,
        .uuid = arena_text(arena, series_is_instance(series) ? name->instance_uuid : name->uuid),
        .name = arena_text(arena, name->name),
        .bus_id = arena_text(arena, name->bus_id),
        .instance = integer_if(series_is_instance(series), name->instance),
        .profile = arena_text(arena, name->profile)};

    series_sum_up(series);
    columns = columns_of(series, columns);
    for (enum history_column column = 0; column < HISTORY_COLUMNS; column++) {
        if (columns >> column & 1)
            describe_column(arena, series, column, range, &out);
    }
    describe_gaps(arena, series, range, &out);
    return out;
}

static bool is_named(const struct series_name *series, struct scalar name)
{
    struct pci_address wanted, actual;
    int64_t number;

    if (name.kind != SCALAR_TEXT)
        return name.kind == SCALAR_INTEGER && name.integer == series->gpu;
    if (parse_integer(name.text, 0, MAX_GPUS, &number))
        return number == series->gpu;
    return strcasecmp(name.text, series->uuid) == 0 ||
           (series->instance_uuid[0] != '\0' &&
            strcasecmp(name.text, series->instance_uuid) == 0) ||
           (pci_address_parse(name.text, &wanted) && pci_address_parse(series->bus_id, &actual) &&
            pci_address_equal(&wanted, &actual));
}

bool selector_shows_gpu(const struct selector *visible, unsigned gpu)
{
    return visible == NULL || visible->kind == 'i' || selector_has_gpu(visible, gpu);
}

static bool choose_series(const struct past *past, const struct history_query *query,
                          const struct selector *visible, bool chosen[MAX_SERIES],
                          struct buffer *error)
{
    for (size_t i = 0; i < past->count; i++)
        chosen[i] =
            query->gpus.count == 0 && selector_shows_gpu(visible, past->series[i]->name.gpu);
    FOR_EACH(name, query->gpus) {
        bool found = false;
        for (size_t i = 0; i < past->count; i++) {
            const struct series_name *each = &past->series[i]->name;
            if (is_named(each, *name) && selector_shows_gpu(visible, each->gpu))
                found = chosen[i] = true;
        }
        if (found)
            continue;
        buffer_add(error, "the history has no GPU ");
        if (name->kind == SCALAR_TEXT)
            text_append_quoted(error, name->text);
        else
            buffer_printf(error, "%g", scalar_number(*name).value);
        buffer_add(error, "; give a number, a UUID or a bus id");
        return false;
    }
    return true;
}

/* 0 after a mistake. */
static uint32_t choose_columns(const struct history_query *query, struct buffer *error)
{
    uint32_t columns = query->columns.count == 0 ? ALL_HISTORY_COLUMNS : 0;

    FOR_EACH(key, query->columns) {
        columns |= UINT32_C(1) << history_column_by_key(*key);
        if (columns <= ALL_HISTORY_COLUMNS)
            continue;
        buffer_add(error, "there is no column ");
        text_append_quoted(error, *key);
        for (enum history_column column = 0; column < HISTORY_COLUMNS; column++)
            buffer_printf(error, "%s%s", column == 0 ? "; there are " : ", ",
                          history_columns[column].key);
        return 0;
    }
    return columns;
}

static int64_t second_at(double time, double offset, int64_t now)
{
    /* The nearest, so that a range of whole minutes does not reach into the minute before. */
    return (int64_t)fmin(fmax(round(time - offset), 0), (double)now + 1);
}

/* Sets the start and the end. `to` is not part of it. */
static bool choose_stretch(const struct history_query *query, int64_t now,
                           struct history_range *range, struct buffer *error)
{
    if (query->last > 0 && query->from.known)
        buffer_add(error, "give \"last\" or \"from\", and not both");
    else if (query->from.known && query->to.known && query->from.value > query->to.value)
        buffer_add(error, "\"from\" is later than \"to\"");
    range->end = query->to.known ? second_at(query->to.value, range->offset, now) : now + 1;
    range->start = query->from.known
                       ? second_at(query->from.value, range->offset, now)
                       : range->end - (query->last > 0 ? query->last : HISTORY_FULL_SECONDS);
    range->start = max_i64(range->start, max_i64(now + 1 - HISTORY_DAY_SECONDS, 0));
    range->end = max_i64(range->end, range->start);
    return error->length == 0;
}

static int64_t points_at(const struct history_range *range, int64_t step)
{
    return range->end > range->start ? (range->end - 1) / step - range->start / step + 1 : 0;
}

/* A step that was asked for is kept, and the range then ends early if it must. */
static bool choose_step(const struct history_query *query, int64_t now, int64_t columns,
                        struct history_range *range, struct buffer *error)
{
    bool has_seconds = range->start > now - KEPT_SECONDS;
    int64_t points = query->points > 0 ? query->points
                     : query->step > 0 ? HISTORY_MOST_POINTS
                                       : USUAL_POINTS;
    int64_t step = query->step > 0 ? query->step : has_seconds ? 1 : 60;

    if (step % 60 != 0 && (step > 60 || !has_seconds)) {
        buffer_printf(error,
                      "a step of %" PRId64 " s cannot be had: give whole minutes, or less than one "
                      "for the last %d minutes",
                      step, HISTORY_FULL_SECONDS / 60);
        return false;
    }
    for (;; step += step < 60 ? 1 : 60) {
        int64_t most = min_i64(points, HISTORY_MOST_NUMBERS / (columns * (step > 1 ? 3 : 1)));
        range->count = min_i64(points_at(range, step), most);
        if (query->step > 0 || points_at(range, step) <= most || step == HISTORY_DAY_SECONDS)
            break;
    }
    range->step = step;
    range->start -= range->start % step;
    range->end = min_i64(range->end, range->start + range->count * step);
    return true;
}

struct doc_history *past_answer(struct arena *arena, struct past *past,
                                const struct history_query *query, const struct selector *visible,
                                int64_t now, double offset, struct buffer *error)
{
    struct history_range range = {.offset = offset};
    uint32_t columns = choose_columns(query, error);
    bool chosen[MAX_SERIES];
    int64_t column_count = 0;

    if (columns == 0 || !choose_series(past, query, visible, chosen, error) ||
        !choose_stretch(query, now, &range, error))
        return NULL;
    for (size_t i = 0; i < past->count; i++) {
        chosen[i] &= past->series[i]->newest >= range.start || query->gpus.count > 0;
        column_count += chosen[i] ? __builtin_popcount(columns_of(past->series[i], columns)) : 0;
    }
    if (!choose_step(query, now, max_i64(column_count, 1), &range, error))
        return NULL;

    struct doc_history *history = arena_alloc(arena, 1, sizeof(*history));
    *history = history_range_describe(&range, now, past->simulated);
    for (size_t i = 0; i < past->count; i++) {
        if (!chosen[i])
            continue;
        struct doc_series *series = ARRAY_ADD(arena, &history->series);
        *series = series_describe(arena, past->series[i], &range, columns);
        series->processes = series_describe_processes(arena, past->series[i], &range);
    }
    return history;
}

struct doc_history history_range_describe(const struct history_range *range, int64_t now,
                                          bool simulated)
{
    return (struct doc_history){.version = HISTORY_FORMAT,
                                .simulated = simulated,
                                .process_names = true,
                                .time = time_of(range, now),
                                .start = time_of(range, range->start),
                                .step = range->step,
                                .count = range->count};
}
