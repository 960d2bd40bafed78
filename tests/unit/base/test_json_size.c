#include "base/json_size.h"

#include "unit.h"

#include <string.h>

static const struct {
    const char *text;
    size_t count;
} cases[] = {
    {"", 0},
    {"12, 3", 0},
    {"\"[\" [1]", 0},
    {" [1, 2, 3]", 3},
    {"{\"a\": [1, 2], \"b\": {}}", 5},
    {"[\"[,{\\\",\", \"\\\\\", 1]", 3},
    {"[1], [2, 3]", 1},
    {"[[[", 3},
};

static void only_the_first_tree_counts_and_strings_hide_nothing(void **state)
{
    for (size_t i = 0; i < ARRAY_LEN(cases); i++)
        assert_int_equal(json_count_values(cases[i].text, strlen(cases[i].text)), cases[i].count);
}

static void pieces_count_as_the_whole_does(void **state)
{
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct json_counter counter = {0};
        for (const char *c = cases[i].text; *c != '\0'; c++)
            json_counter_add(&counter, c, 1);
        assert_int_equal(counter.count, cases[i].count);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_first_tree_counts_and_strings_hide_nothing),
        cmocka_unit_test(pieces_count_as_the_whole_does),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
