#include "base/buffer.h"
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

static void assert_holds(const struct text_map *map, const char *expected)
{
    struct buffer text = {0};
    size_t count = 0;

    buffer_add(&text, "");
    FOR_EACH_ENTRY(item, *map) {
        assert_ptr_equal(text_map_find(map, item->key), item);
        assert_ptr_equal(item->next != NULL ? item->next->previous : map->last, item);
        buffer_printf(&text, "%s=%s ", item->key, item->value != NULL ? (char *)item->value : "");
        count++;
    }
    assert_string_equal(text.data != NULL ? text.data : "", expected);
    assert_int_equal(map->count, count);
    buffer_free(&text);
}

static void setting_and_removing_keep_the_order(void **state)
{
    struct text_map map = {0}, more = {0};

    (void)state;
    text_map_set(&map, "c", xstrdup("1"));
    text_map_set(&map, "a", xstrdup("2"));
    text_map_set(&more, "b", xstrdup("3"));
    text_map_set(&more, "c", NULL);
    text_map_take_all(&map, &more);
    assert_holds(&map, "c= a=2 b=3 ");
    assert_holds(&more, "");

    text_map_remove(&map, "unknown");
    FOR_EACH_ENTRY(item, map) {
        if (item->key[0] != 'a')
            text_map_remove(&map, item->key);
    }
    assert_null(text_map_find(&map, "b"));
    text_map_set(&map, "c", xstrdup("4"));
    assert_holds(&map, "a=2 c=4 ");
    text_map_free(&map);
    assert_holds(&map, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_keep_their_values_and_their_first_order),
        cmocka_unit_test(a_set_tells_what_is_new_until_it_is_freed),
        cmocka_unit_test(setting_and_removing_keep_the_order),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
