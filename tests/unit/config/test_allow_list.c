#include "config/allow_list.h"

#include "unit.h"

static bool allows(const char *patterns, const char *key)
{
    struct buffer error = {0};
    struct allow_list *list = allow_list_new(patterns, &error);

    assert_non_null(list);
    bool allowed = allow_list_has(list, key);
    allow_list_free(list);
    return allowed;
}

static void patterns_match_as_in_go(void **state)
{
    static const char *const rows[][3] = {
        /* patterns, a key that matches, one that does not */
        {"team", "my-teams", "tea"},
        {"^a$, ^b$,", "b", "c"},
        {"^app\\.io/", "app.io/name", "appxio/name"},
        {"^v\\d+$", "v12", "vd"},
        {"^[\\w\\-.]+$", "a-b_c.d", "a/b"},
        {"^[a\\-z]$", "-", "m"},
        {"^[[:alpha:]\\d]+$", "a1", "a-"},
        {"^(?:a|b)c$", "bc", "c"},
        {"(?i)^team$", "TEAM", "teams"},
        {"^a.+?$", "ab", "a"},
        {"^app\\s*", "app", "my-app"},
        {"\\bteam\\b", "a/team", "steam"},
        {"^team$", "team", "team\n"},
        {"(?m)^$", "a\n", "a"},
        {"\\A\\pL\\p{Greek}\\z", "aα", "aa"},
        {"^(?P<n>a)(?P<n>b)$", "ab", "a"},
        {"^x(?i:y)\\Q.,\\E$", "xY.,", "XY.,"},
        {"^a{2,3}$,^b$", "aaa", "a"},
        {"^a{2,}$,^b$", "b", "a"},
        {"^[],a]$,^\\,b$", ",b", "b"},
        {"^[\\w-.]+$", "a-b.c", "a/b"},
        {"^[[:digit:]-z\\pN-x]+$", "1-zx", "y"},
        {"^[\\\\d-f]$", "e", "-"},
        {"^*app\\b+", "my-app", "apps"},
        {"^[^*]$", "(", "*"},
        {"^a\\$?$", "a$", "a("},
        {"^(a*)*$", "aa", "b"},
        {"^(a+)+$,!$", "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa!",
         "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa?"},
    };

    for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
        assert_true(allows(rows[i][0], rows[i][1]));
        assert_false(allows(rows[i][0], rows[i][2]));
    }
    assert_true(allow_list_has(NULL, "anything"));
}

static void a_mistake_is_an_error(void **state)
{
    static const char *const lists[] = {"(",  "ok,[",   ",",   "a\\", "\\p{Nothing}",
                                        "*a", "a{2,1}", "\xff"};

    for (size_t i = 0; i < ARRAY_LEN(lists); i++) {
        struct buffer error = {0};

        assert_null(allow_list_new(lists[i], &error));
        assert_true(error.length > 0);
        buffer_free(&error);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(patterns_match_as_in_go),
        cmocka_unit_test(a_mistake_is_an_error),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
