#include "services/workloads/xid_runs.h"
#include "unit.h"

#include <stdlib.h>
#include <string.h>

/* Gives Xid 31 of that number to the job of the same number. */
static void add_own_job(struct xid_runs *runs, uint64_t number)
{
    json_t *job = json_integer((json_int_t)number);

    xid_runs_add(runs, (struct xid_run){31, number, number, job});
    json_decref(job);
}

static json_int_t job_of(const struct xid_runs *runs, uint64_t number)
{
    return json_integer_value(xid_runs_newest(runs, (struct xid_run){31, 1, number, NULL}).holders);
}

static void the_oldest_runs_lose_their_holders_first(void **state)
{
    struct xid_runs runs = {0};

    for (uint64_t number = 1; number <= MAX_XID_RUNS + 1; number++)
        add_own_job(&runs, number);
    assert_int_equal(job_of(&runs, 1), 0);
    assert_int_equal(job_of(&runs, 2), 2);

    char *text = xid_runs_save(&runs, "own", NULL, 200);
    assert_true(strlen(text) <= 200);
    xid_runs_load(&runs, "own", text);
    assert_int_equal(job_of(&runs, 2), 0);
    assert_int_equal(job_of(&runs, MAX_XID_RUNS + 1), MAX_XID_RUNS + 1);
    free(text);
    xid_runs_clear(&runs);
}

static void a_storm_is_one_run(void **state)
{
    struct xid_runs runs = {0};

    for (uint64_t number = 1; number <= 1000; number++) {
        xid_runs_add(&runs, (struct xid_run){31, number, number, json_true()});
        xid_runs_add(&runs, (struct xid_run){43, number, number, json_true()});
    }
    assert_int_equal(runs.count, 2);
    assert_int_equal(xid_runs_newest(&runs, (struct xid_run){31, 1, 1000, NULL}).first, 1);
    xid_runs_clear(&runs);
}

static void each_key_keeps_its_own_runs(void **state)
{
    struct xid_runs runs = {0};

    add_own_job(&runs, 1);
    char *first = xid_runs_save(&runs, "own", NULL, 1000);
    add_own_job(&runs, 2);
    char *both = xid_runs_save(&runs, "attached", first, 1000);
    xid_runs_load(&runs, "own", both);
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
