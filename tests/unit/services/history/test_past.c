/* The history's rings, its file and its answers, with a made-up clock. */
#include "services/history/past.h"
#include "unit.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define MIDNIGHT INT64_C(1800057600)
#define NOW (MIDNIGHT + HISTORY_DAY_SECONDS - 1)

static struct past past;
static struct arena arena;
static struct buffer error;

static int clear(void **state)
{
    (void)state;
    past_clear(&past);
    arena_free(&arena);
    buffer_free(&error);
    return 0;
}

static struct gpu_series *gpu(unsigned number)
{
    struct series_name name = {.gpu = number};

    snprintf(name.uuid, sizeof(name.uuid), "GPU-%u", number);
    return past_series(&past, &name, NOW);
}

/* The power climbs from 100 to 159 W in each minute. */
static void watch(struct gpu_series *series, int64_t from, int64_t to)
{
    for (int64_t second = from; second <= to; second++)
        series_put(series, COLUMN_POWER, second, (double)(100 + second % 60));
}

static const struct doc_history *ask_at(int64_t now, struct history_query query)
{
    buffer_clear(&error);
    return past_answer(&arena, &past, &query, NULL, now, 0, &error);
}

static const struct doc_history *ask(struct history_query query)
{
    return ask_at(NOW, query);
}

static const struct doc_history_column *first_column(const struct doc_history *history)
{
    assert_non_null(history);
    assert_true(history->series.count > 0 && history->series.items[0].columns.count > 0);
    return &history->series.items[0].columns.items[0];
}

static size_t count_values(const struct doc_history *history)
{
    size_t count = 0;

    FOR_EACH(value, first_column(history)->mean)
        count += !isnan(*value);
    return count;
}

static void ten_minutes_are_whole_and_a_day_has_its_extremes(void **state)
{
    (void)state;
    watch(gpu(0), MIDNIGHT - 7200, NOW);
    const struct doc_history *recent = ask((struct history_query){0});
    assert_int_equal(recent->step, 1);
    assert_int_equal(recent->count, 600);
    for (size_t i = 0; i < 600; i++)
        assert_true(first_column(recent)->mean.items[i] == (double)(100 + i % 60));

    const struct doc_history *day = ask((struct history_query){.last = 999999, .points = 1500});
    assert_true(day->start == MIDNIGHT && day->step == 60 && day->count == 1440);
    for (size_t i = 0; i < 1440; i++) {
        const struct doc_history_column *power = first_column(day);
        assert_true(power->min.items[i] == 100 && power->max.items[i] == 159);
        assert_true(power->mean.items[i] == 129.5);
    }
    assert_int_equal(day->series.items[0].gaps.count, 0);
}

static void unwatched_time_is_a_gap_to_the_second_and_no_old_value(void **state)
{
    (void)state;
    watch(gpu(0), MIDNIGHT - HISTORY_DAY_SECONDS, MIDNIGHT + 3609);
    watch(gpu(0), MIDNIGHT + 7250, NOW - 300);
    watch(gpu(0), NOW - 9, NOW);
    const struct doc_history *day = ask((struct history_query){.last = 86400, .points = 1440});
    const struct doc_stretch *gaps = day->series.items[0].gaps.items;
    assert_int_equal(day->series.items[0].gaps.count, 2);
    assert_true(gaps[0].from == MIDNIGHT + 3610 && gaps[0].to == MIDNIGHT + 7250);
    assert_true(gaps[1].from == NOW - 299 && gaps[1].to == NOW - 9);
    assert_true(first_column(day)->mean.items[60] == 104.5);
    assert_int_equal(count_values(day), 1440 - 59 - 4);
    assert_int_equal(count_values(ask((struct history_query){0})), 310);
    /* A mean over several minutes counts each by its watched time: 10 s, and then none. */
    day = ask((struct history_query){.last = 86400, .step = 7200});
    assert_true(fabs(first_column(day)->mean.items[0] - (3600 * 129.5 + 1045) / 3610) < 0.06);
}

static void masks_rates_and_cold_keep_their_meaning(void **state)
{
    (void)state;
    struct gpu_series *series = gpu(0);
    series_put(series, COLUMN_CLOCK_EVENTS, NOW - 1, 0x44);
    series_put(series, COLUMN_CLOCK_EVENTS, NOW, 0x84);
    const struct doc_history_column *events =
        first_column(ask((struct history_query){.last = 60, .step = 60}));
    assert_true(events->min.items[0] == 0x4 && events->max.items[0] == 0xc4);

    static const double rates[] = {0, 7, 524000, 5.48e10, 1.8e12};
    for (size_t i = 0; i < ARRAY_LEN(rates); i++) {
        series_put(series, COLUMN_NVLINK_TX, NOW, rates[i]);
        assert_true(series_value(series, COLUMN_NVLINK_TX, NOW).value == rates[i]);
    }
    series_put(series, COLUMN_TEMPERATURE, NOW, -12);
    assert_true(series_value(series, COLUMN_TEMPERATURE, NOW).value == -12);
    series_put(series, COLUMN_MEMORY_USED, NOW, 1e9);
    assert_false(series_value(series, COLUMN_MEMORY_USED, NOW).known);
}

static void an_answer_stays_within_its_limit(void **state)
{
    (void)state;
    for (unsigned number = 0; number < 80; number++)
        watch(gpu(number), NOW - 5, NOW);
    const struct doc_history *day = ask((struct history_query){.last = 86400, .points = 1500});
    assert_true(day->count * day->step >= 86400);
    assert_in_range(day->count * 80 * HISTORY_COLUMNS * 3, 120000, HISTORY_MOST_NUMBERS);
    day = ask((struct history_query){.last = 86400, .step = 60});
    assert_true(day->start == MIDNIGHT && day->step == 60 && day->count == 29);
    assert_null(ask((struct history_query){.last = 3600, .step = 1}));
    assert_non_null(strstr(error.data, "give whole minutes"));
}

static void a_set_clock_moves_the_past_and_keeps_it(void **state)
{
    static const int64_t jumps[] = {-3607, 400 * HISTORY_DAY_SECONDS + 11, 2};
    int64_t now = NOW;

    (void)state;
    watch(gpu(0), NOW - 7199, NOW);
    for (size_t i = 0; i < ARRAY_LEN(jumps); i++) {
        past.series[0] = series_move(past.series[0], jumps[i]);
        now += jumps[i];
        const struct doc_history *recent = ask_at(now, (struct history_query){0});
        assert_int_equal(count_values(recent), 600);
        assert_true(first_column(recent)->mean.items[599] == 159);
        assert_in_range(
            count_values(ask_at(now, (struct history_query){.last = 86400, .step = 60})), 120, 122);
    }
}

static void the_file_gives_back_what_was_written_and_appended(void **state)
{
    struct buffer file = {0};

    (void)state;
    watch(gpu(0), MIDNIGHT, NOW - 95);
    past_write(&past, true, &file);
    assert_in_range(file.length, 200000, FILE_BYTES_PER_SERIES / 2);
    size_t whole = file.length;
    watch(gpu(0), NOW - 94, NOW);
    series_note_stay(gpu(0), &(struct process_stay){NOW - 50, NOW, 1, 77, -1, .name = "train"});
    past_write(&past, false, &file);
    assert_in_range(file.length - whole, 95 * sizeof(struct second_row), 5500);

    past_clear(&past);
    assert_true(past_read(&past, file.data, file.length, NOW));
    assert_int_equal(count_values(ask((struct history_query){.last = 86400, .step = 60})), 1440);
    const struct doc_history *recent = ask((struct history_query){0});
    assert_int_equal(count_values(recent), 600);
    assert_string_equal(recent->series.items[0].processes.items[0].name, "train");

    past_clear(&past);
    file.data[50000] ^= 1;
    assert_false(past_read(&past, file.data, file.length - 1, NOW));
    assert_int_equal(count_values(ask((struct history_query){.last = 86400, .step = 60})),
                     1440 - 120 - 1);

    past_clear(&past);
    assert_false(past_read(&past, file.data, file.length, MIDNIGHT + 600));
    assert_int_equal(past.series[0]->newest, MIDNIGHT + 600);
    buffer_free(&file);
}

static void instances_that_come_and_go_push_out_no_gpu(void **state)
{
    (void)state;
    watch(gpu(0), NOW - 4000, NOW - 3999);
    for (unsigned i = 0; i < 3 * MAX_SERIES; i++) {
        struct series_name name = {.uuid = "GPU-0", .instance = i, .instance_uuid = "MIG-0"};
        struct gpu_series *series = past_series(&past, &name, NOW - 3000 + i);
        assert_non_null(series);
        series_put(series, COLUMN_SM, NOW - 3000 + i, 1);
    }
    assert_int_equal(past.count, 1 + MAX_SERIES / 2);
    assert_false(series_is_instance(past.series[0]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(ten_minutes_are_whole_and_a_day_has_its_extremes, clear),
        cmocka_unit_test_teardown(unwatched_time_is_a_gap_to_the_second_and_no_old_value, clear),
        cmocka_unit_test_teardown(masks_rates_and_cold_keep_their_meaning, clear),
        cmocka_unit_test_teardown(an_answer_stays_within_its_limit, clear),
        cmocka_unit_test_teardown(a_set_clock_moves_the_past_and_keeps_it, clear),
        cmocka_unit_test_teardown(the_file_gives_back_what_was_written_and_appended, clear),
        cmocka_unit_test_teardown(instances_that_come_and_go_push_out_no_gpu, clear),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
