#include "sources/nvidia/xid/catalog.h"
#include "unit.h"

static void every_code_has_a_name_and_a_remedy(void **state)
{
    for (unsigned code = 1; code <= 176; code++) {
        assert_string_not_equal(xid_message(code), "Unknown Error");
        assert_non_null(xid_remedy_text(xid_kind(code)->remedy));
        assert_non_null(xid_culprit_name(xid_kind(code)->culprit));
    }
    assert_string_equal(xid_message(177), "Unknown Error");
    assert_string_equal(xid_message(UINT32_MAX), "Unknown Error");
}

static void alerts_keep_their_texts(void **state)
{
    assert_string_equal(xid_message(31), "GPU memory page fault");
    assert_string_equal(xid_message(74), "NVLINK Error");
    assert_string_equal(xid_message(79), "GPU has fallen off the bus");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_code_has_a_name_and_a_remedy),
        cmocka_unit_test(alerts_keep_their_texts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
