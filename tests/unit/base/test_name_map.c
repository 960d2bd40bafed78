#include "unit.h"

#include "base/buffer.h"
#include "base/name_map.h"

static void assert_holds(const struct name_map *map, const char *expected)
{
    struct buffer text = {0};
    size_t count = 0;

    buffer_add(&text, "");
    FOR_EACH_NAMED(item, *map) {
        assert_ptr_equal(name_map_find(map, item->name), item);
        assert_ptr_equal(item->next != NULL ? item->next->previous : map->last, item);
        buffer_printf(&text, "%s=%s ", item->name, item->value != NULL ? (char *)item->value : "");
        count++;
    }
    assert_string_equal(text.data != NULL ? text.data : "", expected);
    assert_int_equal(map->count, count);
    buffer_free(&text);
}

static void names_keep_the_place_in_which_they_first_came(void **state)
{
    struct name_map map = {0}, more = {0};

    (void)state;
    name_map_put(&map, "c", xstrdup("1"));
    name_map_put(&map, "a", xstrdup("2"));
    name_map_put(&more, "b", xstrdup("3"));
    name_map_put(&more, "c", NULL);
    name_map_take_all(&map, &more);
    assert_holds(&map, "c= a=2 b=3 ");
    assert_holds(&more, "");

    name_map_remove(&map, "unknown");
    FOR_EACH_NAMED(item, map) {
        if (item->name[0] != 'a')
            name_map_remove(&map, item->name);
    }
    assert_null(name_map_find(&map, "b"));
    name_map_put(&map, "c", xstrdup("4"));
    assert_holds(&map, "a=2 c=4 ");
    name_map_clear(&map);
    assert_holds(&map, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_keep_the_place_in_which_they_first_came),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
