/* The times that the manual promises for one GPU, on a simulated clock. */
#include "model_loop.h"
#include "unit.h"

enum {
    PHASES = 200 /* for each case: when its fault begins, and how long each call takes */
};

static const struct phase busy = {LOAD_STEADY, 0, NEVER, 1, 1, {0.978, 0.947, 0, 0.97}};

static struct run run;
static struct {
    int64_t first_alarm_ns, last_recovery_ns;
    int64_t first_gap_ns; /* when a value was first missing, from the time given to play */
    unsigned checks, faults;
} seen;

static void record_note(void *context, const struct note *note)
{
    if (note->what == HAPPENED_FAULT || note->what == HAPPENED_CHECK) {
        seen.first_alarm_ns = min_i64(seen.first_alarm_ns, run.now_ns);
        seen.last_recovery_ns = NEVER;
    } else if (note->what == HAPPENED_RECOVERY) {
        seen.last_recovery_ns = run.now_ns;
    }
    seen.checks += note->what == HAPPENED_CHECK;
    seen.faults += note->what == HAPPENED_FAULT;
}

/* A busy GPU with one watcher. Returns a time at which it has long had every value. */
static int64_t prepare(enum source source, int64_t interval_ns, uint64_t seed)
{
    static struct statistics statistics;

    run = (struct run){.statistics = &statistics,
                       .schedule = {.random = seed,
                                    .source = source,
                                    .watcher_count = 1,
                                    .interval_ns = {interval_ns},
                                    .shortest_ns = interval_ns,
                                    .longest_ns = interval_ns,
                                    .load = {{busy}, 1}}};
    run.schedule.load.utilisation_period_ns = random_in(&run.schedule.random, SECOND / 6, SECOND);
    return 3 * SECOND + random_in(&run.schedule.random, 0, interval_ns + SECOND);
}

static void add_fault(enum fault_kind kind, enum cure cure, enum source source, int64_t at_ns)
{
    run.schedule.faults[run.schedule.fault_count++] =
        (struct fault){kind, cure, source, at_ns, cure == CURE_TIME ? at_ns + 1 : NEVER, false};
}

static void play(int64_t from_ns)
{
    seen.first_alarm_ns = seen.last_recovery_ns = seen.first_gap_ns = NEVER;
    seen.checks = seen.faults = 0;
    run_begin(&run);
    run.monitor.on_note = record_note;
    while (run.now_ns < from_ns + run.schedule.longest_ns + 20 * SECOND) {
        if (!run_turn(&run) && run.now_ns >= from_ns)
            seen.first_gap_ns = min_i64(seen.first_gap_ns, run.now_ns);
        run_sleep(&run);
        assert_string_equal(run.violation, "");
    }
    run_end(&run);
}

static void check_stall(enum source source, enum fault_kind kind, enum cure cure)
{
    for (uint64_t seed = 0; seed < 4 * (uint64_t)PHASES; seed++) {
        int64_t interval_ns = seed & 1 ? SECOND : 30 * SECOND;
        bool has_xid = seed & 2;
        int64_t at_ns = prepare(source, interval_ns, seed);

        add_fault(kind, cure, source, at_ns);
        if (has_xid)
            add_fault(FAULT_XID, CURE_TIME, source,
                      at_ns - random_in(&run.schedule.random, 0, 2 * SECOND));
        play(at_ns);
        assert_in_range(seen.first_alarm_ns - at_ns, 0,
                        (has_xid ? SECOND : interval_ns) +
                            (kind == FAULT_FROZEN_ENGINES ? 4 * SECOND : STALL_NOTICED_NS));
        assert_in_range(seen.last_recovery_ns - seen.first_alarm_ns, 1, STALL_CURED_NS);
    }
}

static void a_stall_is_noticed_in_about_an_interval_and_cured_in_5_s(void **state)
{
    for (enum cure cure = CURE_SESSION; cure <= CURE_WORKER; cure++) {
        check_stall(SOURCE_GPM, FAULT_FROZEN, cure);
        check_stall(SOURCE_PM, FAULT_FROZEN, cure);
        check_stall(SOURCE_PM, FAULT_EMPTY, cure);
    }
    check_stall(SOURCE_GPM, FAULT_FROZEN_ENGINES, CURE_SESSION);
    check_stall(SOURCE_PM, FAULT_FROZEN_ENGINES, CURE_SESSION);
}

static void the_values_of_a_hung_gpu_are_gone_in_three_intervals(void **state)
{
    for (enum source source = SOURCE_NVML; source <= SOURCE_PM; source++) {
        for (uint64_t seed = 0; seed < PHASES && source != SOURCE_EVENTS; seed++) {
            int64_t at_ns = prepare(source == SOURCE_PM ? SOURCE_PM : SOURCE_GPM, SECOND, seed);
            add_fault(FAULT_HANG, CURE_NONE, source, at_ns);
            play(at_ns);
            assert_in_range(seen.first_gap_ns - at_ns, 1, 3500 * MS);
        }
    }
}

/* That is all that a GPU gets to feel of another's stall or loss. */
static void a_new_worker_for_another_gpus_sake_costs_no_value(void **state)
{
    for (enum source source = SOURCE_GPM; source <= SOURCE_PM; source++) {
        for (uint64_t seed = 0; seed < PHASES; seed++) {
            int64_t at_ns = prepare(source, SECOND, seed);
            add_fault(FAULT_REPLACEMENT, CURE_TIME, source, at_ns);
            play(at_ns);
            assert_int_equal(seen.first_gap_ns, NEVER);
            assert_int_equal(seen.first_alarm_ns, NEVER);
        }
    }
}

static void check_quiet_load(enum source source, struct phase quiet, bool follows_work)
{
    for (uint64_t seed = 0; seed < PHASES; seed++) {
        int64_t at_ns = prepare(source, 500 * MS, seed);
        struct load *load = &run.schedule.load;
        bool earns_check = follows_work && quiet.kind == LOAD_TINY_COPIES;

        quiet.start_ns = load->phases[0].end_ns = follows_work ? at_ns : -10 * SECOND;
        load->phases[load->count++] = quiet;
        /* Utilisation lags behind the end of the work, and values are withheld meanwhile. */
        play(at_ns + (earns_check ? STALL_CURED_NS : follows_work ? 3 * SECOND : 0));
        assert_int_equal(seen.first_gap_ns, NEVER);
        assert_int_equal(seen.faults, 0);
        assert_int_equal(seen.checks, earns_check);
    }
}

static void idle_and_copying_gpus_miss_no_value(void **state)
{
    static const struct phase quiet[] = {
        {LOAD_IDLE, 0, NEVER, 1, 1, {0}},
        {LOAD_LARGE_COPIES, 0, NEVER, 1, 1, {[UTILISATION] = 0.99, [LINK_BYTES] = 50e9}},
        {LOAD_TINY_COPIES, 0, NEVER, 1, 1, {[UTILISATION] = 0.99, [LINK_BYTES] = 20e6}},
    };

    for (enum source source = SOURCE_GPM; source <= SOURCE_PM; source++) {
        for (size_t i = 0; i < ARRAY_LEN(quiet); i++) {
            check_quiet_load(source, quiet[i], false);
            check_quiet_load(source, quiet[i], true);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stall_is_noticed_in_about_an_interval_and_cured_in_5_s),
        cmocka_unit_test(the_values_of_a_hung_gpu_are_gone_in_three_intervals),
        cmocka_unit_test(a_new_worker_for_another_gpus_sake_costs_no_value),
        cmocka_unit_test(idle_and_copying_gpus_miss_no_value),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
