/*
 * Random schedules of faults, hangs, crashes, cures, restarts, pauses, slow calls and clock jumps,
 * through the real engine, supervisor, kernel log reader, Xid ledger and health service.
 * SCHEDULE_SEED is the first seed and SCHEDULE_COUNT the number of schedules; a count of 1 prints
 * the whole run.
 */
#include "base/log.h"
#include "model_run.h"
#include "setting.h"

#include <sched.h>
#include <sys/wait.h>

/* The sanitizers take four times as long, and need no more to find what they look for. */
#ifndef __has_feature
#define __has_feature(name) 0
#endif
#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
#define USUAL_COUNT 25000
#else
#define USUAL_COUNT 100000
#endif

enum {
    FAILURES_SHOWN = 10, /* by each process */
    MOST_SHARES = 8,
    COVERAGE_COUNTS = sizeof(struct coverage) / sizeof(uint64_t),
};

struct outcome {
    int64_t played, failed;
    union {
        struct coverage coverage;
        uint64_t counts[COVERAGE_COUNTS];
    };
};

static void add_outcome(struct outcome *total, const struct outcome *part)
{
    total->played += part->played;
    total->failed += part->failed;
    for (size_t i = 0; i < COVERAGE_COUNTS; i++)
        total->counts[i] += part->counts[i];
}

static void play_share(int64_t first, int64_t end, int64_t stride, bool is_traced,
                       struct outcome *total)
{
    setenv("CMOCKA_TEST_ABORT", "1", 1); /* or a child would go on as if it were the parent */
    log_configure(is_traced ? LEVEL_INFO : LEVEL_ERROR + 1, false);
    host_make();
    for (int64_t seed = first; seed < end && total->failed < FAILURES_SHOWN; seed += stride) {
        run_schedule((uint64_t)seed, is_traced);
        bool failed = oracle.violation[0] != '\0';
        add_outcome(total, &(struct outcome){1, failed, .coverage = oracle.coverage});
        if (failed)
            printf("SCHEDULE_SEED=%" PRId64 " SCHEDULE_COUNT=1 at %.6f s: %s\n", seed,
                   to_seconds(loop.now_ns), oracle.violation);
    }
    host_remove();
}

/* Each core plays a share. A schedule depends on nothing but its seed. */
static struct outcome play(int64_t first, int64_t count, bool is_traced)
{
    struct outcome total = {0};
    struct outcome *parts = mmap(NULL, MOST_SHARES * sizeof(*parts), PROT_READ | PROT_WRITE,
                                 MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t children[MOST_SHARES];
    cpu_set_t cores;

    assert_int_equal(sched_getaffinity(0, sizeof(cores), &cores), 0);
    int64_t shares = min_i64(min_i64(CPU_COUNT(&cores), MOST_SHARES), count);
    for (int64_t i = 0; i < shares; i++) {
        assert_true((children[i] = fork()) >= 0);
        if (children[i] == 0) {
            play_share(first + i, first + count, shares, is_traced, &parts[i]);
            exit(0);
        }
    }
    for (int64_t i = 0; i < shares; i++) {
        int status = -1;
        waitpid(children[i], &status, 0);
        if (status != 0)
            printf("SCHEDULE_SEED=%" PRId64 " SCHEDULE_COUNT=1 or the end: wait status %d\n",
                   first + i + parts[i].played * shares, status);
        parts[i].failed += status != 0;
        add_outcome(&total, &parts[i]);
    }
    munmap(parts, MOST_SHARES * sizeof(*parts));
    return total;
}

/* Returns 1 if it has come up in fewer than one schedule in 2,000. */
static unsigned is_rare(const struct outcome *total, uint64_t count, const char *what,
                        const char *name)
{
    bool rare = count * 2000 < (uint64_t)total->played;

    printf("%6" PRIu64 " %s%s%s\n", count, what, name, rare ? ": too few" : "");
    return rare;
}

static unsigned count_rare_cases(const struct outcome *total)
{
    const struct coverage *seen = &total->coverage;
    unsigned rare = 0;

    for (enum step_kind kind = 0; kind < FAULT_KINDS; kind++)
        rare += is_rare(total, seen->failed_for[kind], "blamed for: ", step_kinds[kind].name);
    for (enum ground ground = GROUND_NONE + 1; ground < GROUNDS; ground++)
        rare += is_rare(total, seen->grounds[ground], "not well, since: ", ground_names[ground]);
    for (enum step_kind kind = STEP_RESET; kind <= STEP_CLEAR; kind++)
        rare += is_rare(total, seen->cured_by[kind], "well again by: ", step_kinds[kind].name);
    for (enum step_kind kind = 0; kind < STEP_KINDS; kind++)
        rare +=
            is_rare(total, seen->well_after[kind], "sound and well after: ", step_kinds[kind].name);
    rare += is_rare(total, seen->well_beside_hang, "sound and well beside a hung GPU", "");
    rare += is_rare(total, seen->only_gpu_hung, "a node's only GPU found hung", "");
    return rare + is_rare(total, seen->only_gpu_healed, "and well again", "");
}

static void no_schedule_gives_a_false_verdict(void **state)
{
    int64_t count = setting("SCHEDULE_COUNT", USUAL_COUNT);

    struct outcome total = play(setting("SCHEDULE_SEED", 1), count, count == 1);
    assert_int_equal(total.failed, 0);
    assert_int_equal(total.played, count);
    if (count >= 10000)
        assert_int_equal(count_rare_cases(&total), 0);
}

/* Rare ones, which a short run would not reach. They change if schedule.h draws differently. */
static void schedules_that_once_failed_hold(void **state)
{
    static const int64_t seeds[] = {36982, 41734, 176236, 232065, 258719, 282361, 293928};

    for (size_t i = 0; i < ARRAY_LEN(seeds); i++)
        assert_int_equal(play(seeds[i], 1, false).failed, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_schedule_gives_a_false_verdict),
        cmocka_unit_test(schedules_that_once_failed_hold),
    };

    setvbuf(stdout, NULL, _IOLBF, 0);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
