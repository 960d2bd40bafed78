#include "base/text_map.h"
#include "unit.h"

#include <stdio.h>

static void keys_keep_their_values_and_their_first_order(void **state)
{
    struct text_map map = {0};
    char key[16];
    int next = 999;

    for (int round = 0; round < 2; round++) {
        for (int number = 999; number >= 0; number--) {
            snprintf(key, sizeof(key), "%d", number);
            *(int *)text_map_put(&map, key, sizeof(int)) += number;
        }
    }
    assert_int_equal(map.count, 1000);
    FOR_EACH_ENTRY(entry, map) {
        assert_ptr_equal(text_map_get(&map, entry->key), entry->value);
        assert_int_equal(*(int *)entry->value, 2 * next--);
    }
    assert_int_equal(next, -1);
    assert_null(text_map_get(&map, "1000"));
    text_map_free(&map);
}

static void a_set_tells_what_is_new_until_it_is_freed(void **state)
{
    struct text_map set = {0};

    for (int round = 0; round < 2; round++) {
        assert_true(text_map_add(&set, ""));
        assert_false(text_map_add(&set, ""));
        assert_true(text_map_add(&set, "a"));
        text_map_free(&set);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_keep_their_values_and_their_first_order),
        cmocka_unit_test(a_set_tells_what_is_new_until_it_is_freed),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
