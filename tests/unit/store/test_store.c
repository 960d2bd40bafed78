#include "base/clock.h"
#include "store/internal.h"
#include "unit.h"

static struct store *store;
static struct history_budget budget;
static struct cell *cell;

static int start(void **state)
{
    store = store_new(0);
    store->budget = &budget;
    cell = store_cell(store, field_by_id(FIELD_SM));
    return 0;
}

static int stop(void **state)
{
    while (!LIST_EMPTY(&store->views))
        view_free(LIST_FIRST(&store->views));
    assert_int_equal(budget.bytes + budget.guest_bytes, 0);
    store_free(store);
    return 0;
}

static const struct reading *watch(int64_t interval_s, int64_t now_s)
{
    struct view *view = view_new(store, &cell->field, 1, interval_s * SECOND, now_s * SECOND);

    return &view->entries[0].reading;
}

static void tick(int64_t now_s)
{
    struct view *view;

    LIST_FOREACH(view, &store->views, of_store)
        view_tick(store, view, now_s * SECOND);
}

static void measure(double value, double seconds, int64_t now_s)
{
    tick(now_s);
    cell->held = (struct totals){value * seconds, seconds};
    store_believe(cell, now_s * SECOND);
}

static void assert_reads(const struct reading *reading, double value)
{
    assert_int_equal(reading->status, STATUS_OK);
    assert_float_equal(reading->value.real, value, 1e-6);
}

static void a_field_with_its_own_interval_has_its_own_means(void **state)
{
    const struct field *twice[] = {cell->field, cell->field, cell->field};
    struct view *view = view_new(store, twice, 3, 4 * SECOND, 0);

    view_set_interval(view, 1, 2 * SECOND, 0);
    view_set_interval(view, 2, 8 * SECOND, 0);
    assert_int_equal(view->due_ns, 2 * SECOND);
    for (int second = 1; second <= 14; second++)
        measure(second / 100.0, 1, second);
    assert_reads(&view->entries[0].reading, 0.105);
    assert_reads(&view->entries[1].reading, 0.135);
    assert_reads(&view->entries[2].reading, 0.05);
    assert_int_equal(view->due_ns, 16 * SECOND);
}

static void the_first_short_window_is_published_at_once(void **state)
{
    const struct reading *reading = watch(30, 0);

    assert_int_equal(reading->why->status, STATUS_PENDING);
    store_believe(cell, 0);
    assert_int_equal(reading->status, STATUS_PENDING);
    measure(0.8, 1, 1);
    assert_reads(reading, 0.8);
    measure(0.1, 1, 2);
    assert_reads(reading, 0.8);
}

static void each_watcher_gets_the_mean_of_its_own_interval(void **state)
{
    const struct reading *fast = watch(1, 0);
    const struct reading *slow = watch(30, 0);

    for (int second = 1; second <= 60; second++) {
        double value = second % 30 >= 10 && second % 30 < 15;
        measure(value, 1, second);
        assert_reads(fast, value);
    }
    assert_reads(slow, 5.0 / 30);
    assert_float_equal(cell->totals.sum, 10, 1e-6);
    assert_float_equal(cell->totals.seconds, 60, 1e-6);
}

static void hold(double value, int64_t window_ms, int64_t now_ms)
{
    const struct measurement window = {
        .why.status = STATUS_OK, .value.real = value, .seconds = to_seconds(window_ms * MS)};

    assert_null(store_take(cell, &window, now_ms * MS));
}

static void a_second_look_counts_in_the_next_interval(void **state)
{
    const struct reading *reading = watch(1, 0);

    measure(0, 1, 1);
    tick(2);
    hold(0.9, 1000, 2000);
    hold(0.2, 500, 2500);
    store_believe(cell, 2500 * MS);
    assert_reads(reading, 0.9);
    assert_int_equal(reading->at_ns, 2 * SECOND);
    tick(3);
    hold(0, 500, 3000);
    store_believe(cell, 3 * SECOND);
    assert_reads(reading, 0.1);
}

static void a_window_held_for_a_whole_interval_joins_the_next(void **state)
{
    const struct reading *reading = watch(1, 0);

    measure(0, 1, 1);
    tick(2);
    hold(0.9, 1000, 2000);
    tick(3);
    hold(0.1, 1000, 3000);
    store_believe(cell, 3 * SECOND);
    assert_reads(reading, 0.5);
    assert_int_equal(reading->at_ns, 3 * SECOND);
}

static void a_dropped_window_ends_no_interval(void **state)
{
    const struct reading *reading = watch(1, 0);

    measure(0, 1, 1);
    tick(2);
    hold(0.9, 1000, 2000);
    cell->held = (struct totals){0};
    hold(0.2, 500, 2500);
    store_believe(cell, 2500 * MS);
    assert_reads(reading, 0.2);
}

static void a_mean_that_misses_its_round_counts_in_the_next(void **state)
{
    const struct reading *reading = watch(1, 0);
    struct view *view = LIST_FIRST(&store->views);

    measure(0, 1, 1);
    view_note_delivery(view);
    tick(2);
    view_note_delivery(view);
    measure(0.9, 1, 2);
    measure(0.1, 1, 3);
    assert_reads(reading, 0.5);
    view_note_delivery(view);
    measure(0.3, 1, 4);
    assert_reads(reading, 0.3);
}

/* As for a client whose rounds are shorter than a window. */
static void a_late_mean_that_was_delivered_counts_once(void **state)
{
    const struct reading *reading = watch(1, 0);

    for (int second = 1; second <= 4; second++) {
        tick(second);
        view_note_delivery(LIST_FIRST(&store->views));
        measure(second / 10.0, 1, second);
        assert_reads(reading, second / 10.0);
    }
}

static void windows_weigh_by_their_measured_time(void **state)
{
    const struct reading *reading = watch(10, 0);

    measure(0, 1, 1);
    measure(1, 3, 5);
    measure(0.2, 1, 10);
    assert_reads(reading, 0.8);
}

static void a_recovery_is_shown_at_once_and_without_older_intervals(void **state)
{
    const struct reading *reading = watch(10, 0);
    const struct reason *why = reason_of(STATUS_STALLED, "stalled");

    measure(1, 1, 1);
    measure(1, 4, 5);
    store_mark_missing(cell, why);
    assert_int_equal(reading->status, STATUS_STALLED);
    assert_ptr_equal(reading->why, why);
    tick(10);
    measure(0.25, 1, 13);
    assert_reads(reading, 0.25);
}

static void a_new_watcher_borrows_only_a_reading_that_is_kept_fresh(void **state)
{
    watch(1, 0);
    measure(0.5, 1, 1);
    assert_reads(watch(30, 1), 0.5);
    view_free(LIST_FIRST(&store->views));
    view_free(LIST_FIRST(&store->views));
    assert_int_equal(watch(1, 100)->status, STATUS_PENDING);
    assert_float_equal(cell->totals.sum, 0.5, 1e-6);
}

static void a_new_watchers_first_mean_is_of_its_own_time(void **state)
{
    const struct reading *slow = watch(30, 0);

    measure(1, 30, 30);
    assert_reads(watch(30, 31), 1);
    const struct reading *fast = watch(1, 50);
    assert_int_equal(fast->status, STATUS_PENDING);
    cell->due = false;
    cell->held = (struct totals){20, 20};
    store_believe(cell, 50 * SECOND);
    assert_int_equal(fast->status, STATUS_PENDING);
    assert_true(cell->due);
    measure(0.25, 1, 51);
    assert_reads(fast, 0.25);
    measure(0.25, 9, 60);
    assert_reads(slow, (20 + 10 * 0.25) / 30);
}

static void a_slow_drivers_long_window_serves_a_watcher_that_was_there_for_it(void **state)
{
    const struct reading *reading = watch(1, 0);

    measure(0.5, 8, 8);
    assert_reads(reading, 0.5);
}

static void take(double value, int64_t now_s)
{
    tick(now_s);
    store_take(cell,
               &(struct measurement){.why.status = STATUS_OK, .value.real = value, .seconds = 1},
               now_s * SECOND);
    store_believe(cell, now_s * SECOND);
}

static void a_mean_may_overshoot_a_little_and_a_wild_one_bends_no_total(void **state)
{
    const struct reading *reading = watch(1, 0);

    take(1.04, 1);
    assert_reads(reading, 1);
    take(1.06, 2);
    assert_int_equal(reading->status, STATUS_IMPLAUSIBLE);
    assert_float_equal(cell->totals.sum, 1, 1e-6);
}

static void a_reading_expires_after_three_intervals_or_two_rounds(void **state)
{
    struct source_pace paces[SOURCE_COUNT] = {[SOURCE_NVML].round_ns = 4 * SECOND};
    const struct reading *fast = watch(1, 0), *slow = watch(10, 0);

    take(0.5, 1);
    store_tick(store, paces, 9 * SECOND - 1);
    assert_reads(fast, 0.5);
    assert_int_equal(store_wake_ns(store, paces), 9 * SECOND);
    store_tick(store, paces, 9 * SECOND);
    assert_int_equal(fast->status, STATUS_PENDING);
    paces[SOURCE_NVML].is_late = true;
    store_tick(store, paces, 31 * SECOND - 1);
    assert_reads(slow, 0.5);
    store_tick(store, paces, 31 * SECOND);
    assert_int_equal(slow->why->cause, CAUSE_DRIVER_LATE);
}

static void use_rate(void)
{
    cell = store_cell(store, field_by_id(449));
}

static void count_slowly(int64_t sent_kib, int64_t received_kib, int64_t now_s, int64_t call_s)
{
    tick(now_s);
    store_put_totals(cell, &(struct running_totals){{sent_kib, received_kib}, call_s * SECOND},
                     now_s * SECOND);
}

static void count(int64_t sent_kib, int64_t received_kib, int64_t now_s)
{
    count_slowly(sent_kib, received_kib, now_s, 0);
}

static void a_rate_needs_two_totals_that_go_forwards(void **state)
{
    use_rate();
    const struct reading *reading = watch(1, 0);

    count(5000, 5000, 1);
    assert_int_equal(reading->status, STATUS_PENDING);
    count(1005000, 2005000, 2);
    assert_reads(reading, 3000);
    assert_int_equal(reading->value.integer, 3000);
    count(0, 9005000, 3);
    assert_int_equal(reading->status, STATUS_PENDING);
    count(0, 9005000, 4);
    assert_reads(reading, 0);
}

static void each_watcher_gets_the_rate_of_its_own_interval(void **state)
{
    use_rate();
    const struct reading *fast = watch(1, 0), *slow = watch(10, 0);
    int64_t sent_kib = 0;

    count(0, 0, 1);
    for (int second = 2; second <= 45; second++) {
        count(sent_kib += second % 2 * 8000, 0, second);
        assert_reads(fast, second % 2 * 8);
        if (second >= 20)
            assert_reads(slow, 4);
    }
}

static void a_slow_call_costs_only_the_watcher_that_it_was_for(void **state)
{
    use_rate();
    const struct reading *fast = watch(1, 0), *slow = watch(30, 0);

    count(0, 0, 1);
    count(1000, 0, 2);
    count_slowly(2000, 0, 5, 2);
    assert_int_equal(fast->status, STATUS_PENDING);
    assert_reads(slow, 1);
    count(9000, 0, 6);
    assert_reads(fast, 2);
}

static void no_rate_spans_an_outage_or_a_time_with_no_watcher(void **state)
{
    use_rate();
    const struct reading *reading = watch(1, 0);

    count(0, 0, 1);
    store_mark_missing(cell, reason_of(STATUS_GPU_LOST, "lost"));
    count(1000, 0, 2);
    assert_int_equal(reading->status, STATUS_PENDING);
    view_free(LIST_FIRST(&store->views));
    reading = watch(1, 100);
    count(2000, 0, 100);
    assert_int_equal(reading->status, STATUS_PENDING);
}

static void an_impossible_rate_is_dropped_and_bends_no_other(void **state)
{
    use_rate();
    const struct reading *reading = watch(10, 0);

    count(0, 0, 1);
    count(1000, 0, 2);
    count(INT64_MAX - 1, 0, 3);
    assert_int_equal(reading->status, STATUS_IMPLAUSIBLE);
    count(3000, 0, 4);
    count(9000, 0, 10);
    assert_reads(reading, 1);
}

static void a_new_watchers_first_rate_is_not_anothers_last(void **state)
{
    use_rate();
    watch(1, 0);
    watch(10, 0);
    for (int second = 1; second <= 25; second++)
        count(second / 2 * 8000, 0, second);
    const struct reading *reloaded = watch(10, 25);

    assert_reads(reloaded, 4);
    count(13 * 8000, 0, 26);
    assert_reads(reloaded, 4);
}

static void a_mean_of_any_recent_span_is_kept_in_few_samples(void **state)
{
    watch(10, 0);
    for (int64_t ms = 10; ms <= 30000; ms += 10) {
        cell->held = (struct totals){ms > 29000 ? 0.01 : 0, 0.01};
        store_believe(cell, ms * MS);
    }
    assert_float_equal(cell_mean_or_rate(cell, 26 * SECOND).value.real, 0.25, 1e-4);
    assert_float_equal(cell_mean_or_rate(cell, 20 * SECOND).value.real, 0.1, 1e-4);
    assert_int_equal(budget.bytes, 64 * sizeof(struct stored_sample));
    store_mark_missing(cell, reason_of(STATUS_STALLED, "stalled"));
    assert_int_equal(cell_mean_or_rate(cell, 0).status, STATUS_STALLED);
}

static void expect_samples(const struct view *view, int64_t from_s, int64_t step_s)
{
    struct interval_cursor cursor = entry_since(view->entries, from_s * SECOND);
    struct stored_sample sample;

    for (int64_t second = from_s; second <= 1000; second += step_s) {
        assert_true(entry_next(view->entries, &cursor, &sample));
        assert_int_equal(sample.integer, second);
    }
    assert_false(entry_next(view->entries, &cursor, &sample) || cursor.samples.overrun);
}

static void each_watcher_reads_history_at_its_own_interval(void **state)
{
    cell = store_cell(store, field_by_id(FIELD_CLOCK_EVENTS));
    struct view *slow = view_new(store, &cell->field, 1, 10 * SECOND, 0);
    struct view *quick = view_new_for_guest(store, &cell->field, 1, 5 * SECOND, 0);

    watch(1, 0);
    view_keep(slow, 0, 70 * SECOND);
    view_keep(quick, 0, 150 * SECOND);
    for (int64_t second = 1; second <= 1000; second++)
        store_put(cell, &(struct value){.integer = second}, second * SECOND);
    expect_samples(slow, 930, 10);
    expect_samples(quick, 850, 5);
    assert_int_equal(budget.bytes, 16 * sizeof(struct stored_sample));
    assert_int_equal(budget.guest_bytes, 16 * sizeof(struct stored_sample));
}

static void a_count_of_clock_events_needs_its_whole_window(void **state)
{
    const struct field *fields[] = {field_by_id(FIELD_EXP_CLOCK_EVENTS),
                                    field_by_id(FIELD_CLOCK_EVENTS)};
    struct view *view = view_new_for_guest(store, fields, 2, SECOND, 0);
    const int64_t room = HISTORY_GUEST_BYTES / sizeof(struct stored_sample);

    cell = store_find(store, FIELD_CLOCK_EVENTS);
    view_keep(view, 1, 2 * room * SECOND);
    for (int64_t second = 1; second <= room; second++)
        store_put(cell, &(struct value){0}, second * SECOND);
    assert_int_equal(view_read(view, fields[0]).status, STATUS_OK);
    store_put(cell, &(struct value){0}, (room + 1) * SECOND);
    assert_int_equal(view_read(view, fields[0]).status, STATUS_ERROR);
}

static void cells_are_found_whatever_order_they_came_in(void **state)
{
    for (size_t i = field_count(); i-- > 0;)
        store_cell(store, field_at(i));
    assert_int_equal(store->cell_count, field_count());
    for (size_t i = 0; i < field_count(); i++)
        assert_ptr_equal(store_find(store, field_at(i)->id)->field, field_at(i));
    assert_null(store_find(store, 65535));
}

static void intervals_end_on_a_grid_from_the_epoch(void **state)
{
    store->epoch_ns = 3 * SECOND;
    assert_int_equal(store_next_on_grid(store, 10 * SECOND, 12 * SECOND), 13 * SECOND);
    assert_int_equal(store_next_on_grid(store, 10 * SECOND, 13 * SECOND), 23 * SECOND);
}

static struct view *watch_in_background(int64_t interval_s, size_t unhurried)
{
    const struct field *fields[] = {cell->field, field_by_id(FIELD_ENERGY),
                                    field_by_id(FIELD_MIG_MODE)};
    struct view *view = view_new(store, fields, ARRAY_LEN(fields), interval_s * SECOND, 0);

    view_put_in_background(view, unhurried, 0);
    return view;
}

static int64_t due_by_ns(const struct view *view, size_t at)
{
    assert_true(view->entries[at].cell->due);
    return view->entries[at].cell->due_by_ns;
}

static void forget_asking(void)
{
    for (size_t i = 0; i < store->cell_count; i++)
        store->cells[i]->due = false;
}

static void a_users_field_comes_first_and_an_unhurried_one_last(void **state)
{
    watch(30, 0);
    const struct view *view = watch_in_background(30, 1);

    assert_true(due_by_ns(view, 0) < due_by_ns(view, 1));
    assert_true(due_by_ns(view, 1) + 90 * SECOND < due_by_ns(view, 2));
}

static void rare_background_readings_are_spread_out_unless_asked_for(void **state)
{
    struct view *view = watch_in_background(600, 0);

    forget_asking();
    tick(600);
    for (size_t i = 1; i < view->count; i++)
        assert_true(due_by_ns(view, i) + 90 * SECOND < due_by_ns(view, i - 1));
    assert_true(due_by_ns(view, 0) <= 1200 * SECOND);
    view_ask(view, 601 * SECOND);
    for (size_t i = 0; i < view->count; i++)
        assert_true(due_by_ns(view, i) < 630 * SECOND);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(the_first_short_window_is_published_at_once, start, stop),
        cmocka_unit_test_setup_teardown(a_field_with_its_own_interval_has_its_own_means, start,
                                        stop),
        cmocka_unit_test_setup_teardown(each_watcher_gets_the_mean_of_its_own_interval, start,
                                        stop),
        cmocka_unit_test_setup_teardown(windows_weigh_by_their_measured_time, start, stop),
        cmocka_unit_test_setup_teardown(a_recovery_is_shown_at_once_and_without_older_intervals,
                                        start, stop),
        cmocka_unit_test_setup_teardown(a_new_watcher_borrows_only_a_reading_that_is_kept_fresh,
                                        start, stop),
        cmocka_unit_test_setup_teardown(a_new_watchers_first_mean_is_of_its_own_time, start, stop),
        cmocka_unit_test_setup_teardown(
            a_slow_drivers_long_window_serves_a_watcher_that_was_there_for_it, start, stop),
        cmocka_unit_test_setup_teardown(a_mean_may_overshoot_a_little_and_a_wild_one_bends_no_total,
                                        start, stop),
        cmocka_unit_test_setup_teardown(a_reading_expires_after_three_intervals_or_two_rounds,
                                        start, stop),
        cmocka_unit_test_setup_teardown(a_second_look_counts_in_the_next_interval, start, stop),
        cmocka_unit_test_setup_teardown(a_window_held_for_a_whole_interval_joins_the_next, start,
                                        stop),
        cmocka_unit_test_setup_teardown(a_dropped_window_ends_no_interval, start, stop),
        cmocka_unit_test_setup_teardown(a_mean_that_misses_its_round_counts_in_the_next, start,
                                        stop),
        cmocka_unit_test_setup_teardown(a_late_mean_that_was_delivered_counts_once, start, stop),
        cmocka_unit_test_setup_teardown(a_rate_needs_two_totals_that_go_forwards, start, stop),
        cmocka_unit_test_setup_teardown(each_watcher_gets_the_rate_of_its_own_interval, start,
                                        stop),
        cmocka_unit_test_setup_teardown(a_slow_call_costs_only_the_watcher_that_it_was_for, start,
                                        stop),
        cmocka_unit_test_setup_teardown(no_rate_spans_an_outage_or_a_time_with_no_watcher, start,
                                        stop),
        cmocka_unit_test_setup_teardown(an_impossible_rate_is_dropped_and_bends_no_other, start,
                                        stop),
        cmocka_unit_test_setup_teardown(a_new_watchers_first_rate_is_not_anothers_last, start,
                                        stop),
        cmocka_unit_test_setup_teardown(a_mean_of_any_recent_span_is_kept_in_few_samples, start,
                                        stop),
        cmocka_unit_test_setup_teardown(each_watcher_reads_history_at_its_own_interval, start,
                                        stop),
        cmocka_unit_test_setup_teardown(a_count_of_clock_events_needs_its_whole_window, start,
                                        stop),
        cmocka_unit_test_setup_teardown(cells_are_found_whatever_order_they_came_in, start, stop),
        cmocka_unit_test_setup_teardown(intervals_end_on_a_grid_from_the_epoch, start, stop),
        cmocka_unit_test_setup_teardown(a_users_field_comes_first_and_an_unhurried_one_last, start,
                                        stop),
        cmocka_unit_test_setup_teardown(rare_background_readings_are_spread_out_unless_asked_for,
                                        start, stop),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
