#include "config/pattern_cost.h"

#include "unit.h"

static void every_copy_counts(void **state)
{
    static const struct {
        const char *pattern;
        int64_t items, anchors;
    } rows[] = {
        {"^ab*$", 5, 2},
        {"a{10}", 10, 0},
        {"(ab){10}c+", 32, 0},
        {"((^a){3}){5}", 50, 15},
        {"a+++", 8, 0},
        {"^a$|^b$", 7, 2},
        {"(^a$|^b$)", 8, 4},
        {"[^](^[:alpha:][.].]{9}]{2}", 2, 0},
        {"a{99999999999999999999}{99999}", 1000000, 0},
        {")[{", 2, 0},
        {"a{", 1, 0},
    };

    for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
        struct pattern_cost cost = pattern_cost(rows[i].pattern);
        if (cost.items != rows[i].items || cost.anchors != rows[i].anchors)
            fail_msg("%s: %d and %d", rows[i].pattern, (int)cost.items, (int)cost.anchors);
    }
}

static void a_loop_needs_something_to_repeat(void **state)
{
    static const char *const loops[] = {"a?*",     "(a*)+", "(a|)*",          "(a?b?)+",
                                        "(a{0})*", "(^)*",  "x((a|b*)c?){2}*"};
    static const char *const others[] = {"a*?",    "(a+)+", "(a?b)*",  "(a|b)*c?",
                                         "a?(b)+", "[?]*",  "(a{2})*", "^.*$"};

    for (size_t i = 0; i < ARRAY_LEN(loops); i++)
        assert_true(pattern_loops_on_nothing(loops[i]));
    for (size_t i = 0; i < ARRAY_LEN(others); i++)
        assert_false(pattern_loops_on_nothing(others[i]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_copy_counts),
                                       cmocka_unit_test(a_loop_needs_something_to_repeat)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
