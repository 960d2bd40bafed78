#include "config/selector.h"
#include "unit.h"

#include <string.h>

/* Which of GPUs 0 to 7 the text selects, as bits; from bit 8 on, instances if both are named. */
static unsigned selected(const char *text)
{
    struct selector selector;
    struct buffer error = {0};
    unsigned bits = 0;

    assert_true(selector_parse(text, &selector, &error));
    for (unsigned gpu = 0; gpu < 8; gpu++)
        bits |= (unsigned)selector_has_gpu(&selector, gpu) << gpu;
    for (unsigned id = 0; id < 8 && selector.kind == '+'; id++)
        bits |= (unsigned)selector_has_instance(&selector, id) << (8 + id);
    return bits;
}

static void assert_refused(const char *text, const char *cause)
{
    struct selector selector;
    struct buffer error = {0};

    assert_false(selector_parse(text, &selector, &error));
    assert_non_null(strstr(error.data, cause));
    buffer_free(&error);
}

static void selects_gpus(void **state)
{
    assert_int_equal(selected("f"), 0xff);
    assert_int_equal(selected("g"), 0xff);
    assert_int_equal(selected("g:0,2-3"), 0x0d);
    assert_int_equal(selected("g:4-4294967295"), 0xf0);
    assert_int_equal(selected("g:3-2"), 0);
    assert_int_equal(selected("i"), 0);
    assert_int_equal(selected("i:0-7"), 0);
}

static void joins_gpus_and_instances(void **state)
{
    assert_int_equal(selected("g+i"), 0xffff);
    assert_int_equal(selected("g,i"), 0xffff);
    assert_int_equal(selected("g:0+i:2-4"), 0x1c01);
    assert_int_equal(selected("i:2-4+g:0"), 0x1c01);
    assert_int_equal(selected("g:2,3,i:0"), 0x010c);
    assert_int_equal(selected("i+g:1"), 0xff02);
    assert_int_equal(selected("g:0,g:2"), 0x05);
}

static void names_the_mistake(void **state)
{
    assert_refused("", "not a selector");
    assert_refused("x", "not a selector");
    assert_refused("g+", "not a selector");
    assert_refused("f+g", "not a selector");
    assert_refused("g:0+1", "not a selector");
    assert_refused("g:0+i:x", "\"x\"");
    assert_refused("f:0", "f takes no ids");
    assert_refused("g:", "\"\" is not an id");
    assert_refused("g:0,", "\"\" is not an id");
    assert_refused("g:0:1", "\"0:1\"");
    assert_refused("g:0,1-2-3,4", "\"1-2-3\"");
    assert_refused("g:-1", "\"-1\"");
    assert_refused("g:4294967296", "\"4294967296\"");
}

static void limits_the_number_of_ranges(void **state)
{
    struct buffer text = {0};

    for (int i = 0; i < SELECTOR_MAX_RANGES; i++)
        buffer_add(&text, i == 0 ? "g:0" : ",1");
    assert_int_equal(selected(text.data), 3);
    buffer_add(&text, ",2");
    assert_refused(text.data, "at most 64");
    buffer_free(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(selects_gpus),
        cmocka_unit_test(joins_gpus_and_instances),
        cmocka_unit_test(names_the_mistake),
        cmocka_unit_test(limits_the_number_of_ranges),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
