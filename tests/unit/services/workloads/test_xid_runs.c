#include "services/workloads/xid_runs.h"
#include "unit.h"

#include <stdlib.h>
#include <string.h>

/* Gives Xid 31 of that number to the job of the same number. */
static void add_own_job(struct xid_runs *runs, uint64_t number)
{
    struct holder_list holders = {0};
    const char *job = arena_printf(&holders.arena, "%u", (unsigned)number);

    *ARRAY_ADD(&holders.arena, &holders.jobs) = job;
    xid_runs_add(runs, (struct xid_run){31, number, number, &holders});
    arena_free(&holders.arena);
}

static long job_of(const struct xid_runs *runs, uint64_t number)
{
    const struct holder_list *holders =
        xid_runs_newest(runs, (struct xid_run){31, 1, number, NULL}).holders;

    return holders != NULL ? strtol(holders->jobs.items[0], NULL, 10) : 0;
}

static void the_oldest_runs_lose_their_holders_first(void **state)
{
    struct xid_runs runs = {0};

    for (uint64_t number = 1; number <= MAX_XID_RUNS + 1; number++)
        add_own_job(&runs, number);
    assert_int_equal(job_of(&runs, 1), 0);
    assert_int_equal(job_of(&runs, 2), 2);

    char *text = xid_runs_save(&runs, RUNS_OWN, NULL, 200);
    assert_true(strlen(text) <= 200);
    xid_runs_load(&runs, RUNS_OWN, text);
    assert_int_equal(job_of(&runs, 2), 0);
    assert_int_equal(job_of(&runs, MAX_XID_RUNS + 1), MAX_XID_RUNS + 1);
    free(text);
    xid_runs_clear(&runs);
}

static void a_storm_is_one_run(void **state)
{
    struct xid_runs runs = {0};
    const char *jobs[] = {"a", "b", "a"};

    for (uint64_t number = 1; number <= 1000; number++) {
        struct holder_list holders = {.jobs = {jobs + number % 2, 2, 0}}; /* in either order */
        xid_runs_add(&runs, (struct xid_run){31, number, number, &holders});
        xid_runs_add(&runs, (struct xid_run){43, number, number, &holders});
    }
    assert_int_equal(runs.count, 2);
    assert_int_equal(xid_runs_newest(&runs, (struct xid_run){31, 1, 1000, NULL}).first, 1);
    xid_runs_clear(&runs);
}

static void each_key_keeps_its_own_runs(void **state)
{
    struct xid_runs runs = {0};

    add_own_job(&runs, 1);
    char *first = xid_runs_save(&runs, RUNS_OWN, NULL, 1000);
    add_own_job(&runs, 2);
    char *both = xid_runs_save(&runs, RUNS_ATTACHED, first, 1000);
    xid_runs_load(&runs, RUNS_OWN, both);
    assert_int_equal(job_of(&runs, 1), 1);
    assert_int_equal(job_of(&runs, 2), 0);
    free(first);
    free(both);
    xid_runs_clear(&runs);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_oldest_runs_lose_their_holders_first),
        cmocka_unit_test(a_storm_is_one_run),
        cmocka_unit_test(each_key_keeps_its_own_runs),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
