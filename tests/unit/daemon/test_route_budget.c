#include "base/clock.h"
#include "daemon/route_budget.h"
#include "unit.h"

static struct route_budget budget;
static int64_t now_ns = 100 * SECOND;

/* Returns whether the response had to be made, which takes that long. */
static bool ask(int64_t cost_ns)
{
    struct http_response response = {0};
    bool fresh = !route_budget_repeat(&budget, now_ns, &response);

    if (fresh) {
        response = (struct http_response){.status = 503, .body = http_body_of("answer")};
        now_ns += cost_ns;
        route_budget_charge(&budget, now_ns - cost_ns, now_ns, &response);
    }
    assert_int_equal(response.status, 503);
    assert_string_equal(http_body_text(response.body), "answer");
    http_body_release(response.body);
    return fresh;
}

static int rest(void **state)
{
    now_ns += 3600 * SECOND;
    route_budget_forget(&budget);
    return 0;
}

static void light_use_is_always_fresh_and_keeps_nothing(void **state)
{
    for (int i = 0; i < 100; i++)
        assert_true(ask(2 * MS));
    for (int i = 0; i < 1000; i++, now_ns += 10 * MS)
        assert_true(ask(2 * MS));
    assert_null(budget.kept.body);
}

static void a_crowd_gets_a_quarter_of_the_time(void **state)
{
    int64_t spent_ns = 0;

    for (int64_t end_ns = now_ns + 100 * SECOND; now_ns < end_ns; now_ns += MS / 10)
        spent_ns += ask(2 * MS) ? 2 * MS : 0;
    assert_in_range(spent_ns, 25 * SECOND, 26 * SECOND);
}

static void a_slow_answer_is_repeated_only_briefly(void **state)
{
    assert_true(ask(5 * SECOND));
    now_ns += 199 * MS;
    assert_false(ask(0));
    now_ns += MS;
    assert_true(ask(0));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(light_use_is_always_fresh_and_keeps_nothing, rest),
        cmocka_unit_test_teardown(a_crowd_gets_a_quarter_of_the_time, rest),
        cmocka_unit_test_teardown(a_slow_answer_is_repeated_only_briefly, rest),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
