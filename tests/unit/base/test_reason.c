#include "base/buffer.h"
#include "base/reason.h"
#include "unit.h"

#include <stdio.h>
#include <string.h>

static void every_status_and_layer_has_a_name(void **state)
{
    for (enum status status = 0; status < STATUS_COUNT; status++) {
        for (enum status other = 0; other < status; other++)
            assert_string_not_equal(status_name(status), status_name(other));
    }
    for (enum layer layer = 0; layer < LAYER_COUNT; layer++)
        assert_non_null(layer_name(layer));
    assert_string_equal(status_name((struct reason){0}.status), "pending");
}

static void every_cause_is_documented_with_its_status(void **state)
{
    struct buffer manual = {0};

    assert_int_equal(buffer_read_file(&manual, SOURCE_DIR "/docs/reference/api.md", MIB), 0);
    for (enum cause cause = CAUSE_OTHER + 1; cause < CAUSE_COUNT; cause++) {
        const struct reason *why = reason_of_cause(cause, "the same words");
        char row[80];
        assert_int_equal(why->cause, cause);
        for (enum cause other = 0; other < cause; other++)
            assert_string_not_equal(cause_name(cause), cause_name(other));
        snprintf(row, sizeof(row), "| `%s` | `%s` |", cause_name(cause), status_name(why->status));
        assert_non_null(strstr(manual.data, row));
    }
    buffer_free(&manual);
}

static void a_reason_can_quote_the_one_that_it_replaces(void **state)
{
    struct reason why = {.code = 7, .text = "held"};

    assert_int_equal(reason_set(&why, STATUS_BUSY, "counters: %s", why.text), STATUS_BUSY);
    assert_string_equal(why.text, "counters: held");
    assert_int_equal(why.layer, LAYER_OTHER_TOOL);
    assert_int_equal(why.code, 0);
    reason_set(&why, STATUS_ERROR, "%1000s", "long");
    assert_int_equal(strlen(why.text), sizeof(why.text) - 1);
}

static void only_equal_reasons_share_a_copy(void **state)
{
    const struct reason *first = reason_of(STATUS_ERROR, "call %d", 1);
    struct reason copy = *first;

    assert_ptr_equal(reason_intern(&copy), first);
    assert_ptr_not_equal(reason_of(STATUS_ERROR, "call 2"), first);
    assert_ptr_not_equal(reason_of(STATUS_HUNG, "call 1"), first);
    copy.code = 999;
    assert_ptr_not_equal(reason_intern(&copy), first);
}

static void endless_new_sentences_keep_only_their_status(void **state)
{
    const struct reason *early = reason_of(STATUS_HUNG, "early");

    for (int i = 0; i < 10000; i++)
        assert_int_equal(reason_of(STATUS_CRASHED, "pid %d", i)->status, STATUS_CRASHED);
    assert_string_equal(reason_of(STATUS_CRASHED, "one more")->text, "crashed");
    assert_ptr_equal(reason_of(STATUS_HUNG, "early"), early);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_status_and_layer_has_a_name),
        cmocka_unit_test(every_cause_is_documented_with_its_status),
        cmocka_unit_test(a_reason_can_quote_the_one_that_it_replaces),
        cmocka_unit_test(only_equal_reasons_share_a_copy),
        cmocka_unit_test(endless_new_sentences_keep_only_their_status),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
