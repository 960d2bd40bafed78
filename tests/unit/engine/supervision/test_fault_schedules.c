/*
 * Random fault schedules through one GPU's monitor, the supervisor and blame. SCHEDULE_SEED is the
 * first seed and SCHEDULE_COUNT the number of schedules; a count of 1 prints the whole run.
 */
#include "model_loop.h"
#include "setting.h"
#include "unit.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    FAILURES_SHOWN = 20,
    HOURS_A_WEEK = 7 * 24
};

static void print_schedule(const struct schedule *schedule)
{
    printf("%s%s, every %.1f and %.1f s\n", source_name(schedule->source),
           schedule->rotating ? " in rotation" : "", to_seconds(schedule->interval_ns[0]),
           to_seconds(schedule->interval_ns[1]));
    for (size_t i = 0; i < schedule->load.count; i++) {
        const struct phase *phase = &schedule->load.phases[i];
        printf("load %d from %.3f: %.2f for %.3f of %.3f s\n", phase->kind,
               to_seconds(phase->start_ns), phase->levels[GRAPHICS], to_seconds(phase->on_ns),
               to_seconds(phase->period_ns));
    }
    for (size_t i = 0; i < schedule->fault_count; i++) {
        const struct fault *fault = &schedule->faults[i];
        printf("fault %d on %s from %.3f to %.3f, cure %d\n", fault->kind,
               source_name(fault->source), to_seconds(fault->start_ns), to_seconds(fault->end_ns),
               fault->cure);
    }
}

static void print_statistics(const struct statistics *statistics)
{
    const uint64_t *excused = statistics->excused;

    printf("%" PRIu64 " actions, %" PRIu64 " means checked, %" PRIu64 " GPUs blamed\n",
           statistics->actions, statistics->readings, statistics->blamed);
    printf("false in a blind spot: thawed %" PRIu64 ", fresh and idle %" PRIu64
           "; engines only: fresh %" PRIu64 ", quiet %" PRIu64 ", copying %" PRIu64 "\n",
           excused[BLIND_THAWED], excused[BLIND_FRESH_AND_IDLE], excused[BLIND_ENGINES_FRESH],
           excused[BLIND_ENGINES_QUIET], excused[BLIND_ENGINES_COPYING]);
    printf("slowest of %" PRIu64 " stalls %.2f s; slowest cure %.2f s\n", statistics->timed_stalls,
           to_seconds(statistics->slowest_stall_ns), to_seconds(statistics->slowest_cure_ns));
}

static bool schedule_holds(int64_t seed, struct statistics *statistics, bool is_traced)
{
    static struct run run;

    run = (struct run){.statistics = statistics, .trace = is_traced};
    schedule_make(&run.schedule, (uint64_t)seed);
    if (run.trace)
        print_schedule(&run.schedule);
    run_begin(&run);
    run_schedule(&run);
    run_end(&run);
    if (run.violation[0] == '\0')
        return true;
    printf("SCHEDULE_SEED=%" PRId64 " at %.3f s: %s\n", seed, to_seconds(run.now_ns),
           run.violation);
    fflush(stdout);
    return false;
}

static void no_schedule_breaks_a_property(void **state)
{
    struct statistics statistics = {0};
    int64_t first = setting("SCHEDULE_SEED", 1);
    int64_t count = setting("SCHEDULE_COUNT", 100000);
    unsigned failures = 0;

    for (int64_t seed = first; seed < first + count && failures < FAILURES_SHOWN; seed++)
        failures += !schedule_holds(seed, &statistics, count == 1);
    print_statistics(&statistics);
    fflush(stdout);
    assert_int_equal(failures, 0);
    assert_true(count < 1000 ||
                (statistics.readings > 0 && statistics.timed_stalls > 0 && statistics.blamed > 0));
}

/*
 * Counters freeze under tiny copies, and a burst of work in the fresh session makes the copies look
 * suspicious again. The seed changes its meaning if model_schedule.h draws differently.
 */
static void a_stall_and_the_check_that_follows_it_end_within_5_s(void **state)
{
    struct statistics statistics = {0};

    assert_true(schedule_holds(1052805, &statistics, false));
    assert_int_equal(statistics.timed_stalls, 1);
}

/* Every wait for Xids hangs, though opening works. That must not pass for a recovery each time. */
static void a_wait_that_always_hangs_is_blamed_and_logged_once(void **state)
{
    struct statistics statistics = {0};

    assert_true(schedule_holds(51424, &statistics, false));
    assert_int_equal(statistics.blamed, 1);
}

/* Replaces the faults, all cured by now, with one in the given hour. */
static void add_fault_in_hour(struct run *run, int64_t hour)
{
    struct schedule *schedule = &run->schedule;
    struct fault *fault = &schedule->faults[0];
    int64_t hour_ns = hour * 3600 * SECOND;

    *fault = random_fault(schedule, 1200 * SECOND);
    fault->start_ns += hour_ns;
    if (fault->end_ns != NEVER)
        fault->end_ns += hour_ns;
    schedule->fault_count = 1;
    schedule->first_fault_ns = fault->start_ns;
    schedule->calm_ns = fault->end_ns != NEVER ? fault->end_ns : fault->start_ns;
    run->outside_ns = run->now_ns;
    run->detected_ns = run->healed_ns = run->well_since_ns = NEVER;
}

static void a_week_of_hourly_faults_leaves_no_mark(void **state)
{
    static struct run run;
    struct statistics statistics = {0};

    for (enum source source = SOURCE_GPM; source <= SOURCE_PM; source++) {
        run = (struct run){.statistics = &statistics};
        run.schedule = (struct schedule){
            .random = source,
            .source = source,
            .watcher_count = 2,
            .interval_ns = {30 * SECOND, 5 * SECOND},
            .shortest_ns = 5 * SECOND,
            .longest_ns = 30 * SECOND,
            .load = {{{LOAD_STEADY, 0, NEVER, 1, 1, {0.9, 0.7, 0.5, 0.9}}}, 1, SECOND}};
        run_begin(&run);
        for (int64_t hour = 0; hour < HOURS_A_WEEK; hour++) {
            add_fault_in_hour(&run, hour);
            run_schedule(&run);
            if (run.violation[0] != '\0')
                fail_msg("%s, hour %" PRId64 ": %s", source_name(source), hour, run.violation);
        }
        double measured_s = run.fields[GRAPHICS].totals.seconds;
        assert_in_range(100 * measured_s / to_seconds(run.now_ns), 80, 100);
        run_end(&run);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_schedule_breaks_a_property),
        cmocka_unit_test(a_stall_and_the_check_that_follows_it_end_within_5_s),
        cmocka_unit_test(a_wait_that_always_hangs_is_blamed_and_logged_once),
        cmocka_unit_test(a_week_of_hourly_faults_leaves_no_mark),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
