#include "model/entity.h"

#include "unit.h"

static void every_kind_is_found_by_each_of_its_names(void **state)
{
    (void)state;
    for (enum entity_kind kind = 0; kind < ENTITY_KIND_COUNT; kind++) {
        const struct entity_kind_row *row = entity_kind_row(kind);
        struct entity_ref ref = {kind, INT32_MAX}, parsed;
        enum entity_kind by_name, by_group;
        char text[ENTITY_TEXT_SIZE];

        assert_true(entity_kind_by_name(row->name, &by_name));
        assert_true(entity_kind_by_dcgm_group(row->dcgm_group, &by_group));
        assert_int_equal(by_name, kind);
        assert_int_equal(by_group, kind);
        assert_true(row->parent <= kind);
        assert_true(entity_ref_parse(entity_ref_format(ref, text), &parsed));
        assert_true(entity_ref_equal(parsed, ref));
    }
}

static void entities_are_named_as_in_dcgmi(void **state)
{
    static const char *const good[][2] = {{"0", "gpu:0"},
                                          {"G:7", "gpu:7"},
                                          {"i:3", "instance:3"},
                                          {"c:1", "compute_instance:1"},
                                          {"ci:1", "compute_instance:1"},
                                          {"l:33555201", "gpu_link:2:3"},
                                          {"gpu_link:127:17", "gpu_link:127:17"},
                                          {"l:3", "link:3"}};
    static const char *const bad[] = {
        "",     ":1",         "i:",          "i:-1",          "i:2147483648",
        "in:1", "gpu_link:1", "gpu_link:1:", "gpu_link:128:0"};
    struct entity_ref ref;
    char text[ENTITY_TEXT_SIZE];

    (void)state;
    for (size_t i = 0; i < ARRAY_LEN(good); i++) {
        assert_true(entity_ref_parse(good[i][0], &ref));
        assert_string_equal(entity_ref_format(ref, text), good[i][1]);
    }
    for (size_t i = 0; i < ARRAY_LEN(bad); i++)
        assert_false(entity_ref_parse(bad[i], &ref));
}

static void a_kind_is_within_its_ancestors_only(void **state)
{
    (void)state;
    assert_true(entity_kind_is_within(ENTITY_COMPUTE_INSTANCE, ENTITY_GPU));
    assert_true(entity_kind_is_within(ENTITY_LINK, ENTITY_LINK));
    assert_false(entity_kind_is_within(ENTITY_LINK, ENTITY_GPU_INSTANCE));
    assert_false(entity_kind_is_within(ENTITY_GPU, ENTITY_LINK));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kind_is_found_by_each_of_its_names),
        cmocka_unit_test(entities_are_named_as_in_dcgmi),
        cmocka_unit_test(a_kind_is_within_its_ancestors_only),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
