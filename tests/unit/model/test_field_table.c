#include "unit.h"

#include "model/fields/field.h"

#include <stdlib.h>
#include <string.h>

static void every_row_is_found_by_its_id(void **state)
{
    for (size_t i = 0; i < field_count(); i++) {
        assert_true(i == 0 || field_at(i - 1)->id < field_at(i)->id);
        assert_ptr_equal(field_by_id(field_at(i)->id), field_at(i));
        assert_int_equal(field_index(field_at(i)), i);
    }
    assert_null(field_by_id(999));
    assert_null(field_by_id(65536 + FIELD_GPU_UTIL));
}

static void expect_name(const char *name, unsigned id, const char *proper)
{
    char spelling[FIELD_NAME_SIZE];
    const struct field *field = field_by_name(name, spelling);

    assert_non_null(field);
    assert_int_equal(field->id, id);
    assert_string_equal(spelling, proper);
}

static void every_name_leads_to_its_own_row(void **state)
{
    for (size_t i = 0; i < field_count(); i++) {
        const struct field *field = field_at(i);
        char *aliases = xstrdup(field->aliases != NULL ? field->aliases : "");
        expect_name(field->name, field->id, field->name);
        for (char *name = strtok(aliases, " "); name != NULL; name = strtok(NULL, " "))
            expect_name(name, field->id, name);
        free(aliases);
    }
}

static void every_row_has_what_its_kind_needs(void **state)
{
    for (size_t i = 0; i < field_count(); i++) {
        const struct field *field = field_at(i);
        bool profiling = field->kind == KIND_MEAN || field->kind == KIND_CUMULATIVE;
        bool number = field->kind == KIND_DEVICE && field->type != TYPE_TEXT;
        assert_true(strlen(field->help) > 0);
        assert_int_equal(field->nvml.call != CALL_NONE, field->kind == KIND_DEVICE);
        assert_int_equal(field->gpm_id != 0, profiling);
        assert_int_equal(field->limit > 0, profiling || number);
        assert_int_equal(strstr(field->name, "_PROF_") != NULL, profiling);
    }
}

static void no_two_fields_share_a_gpm_metric(void **state)
{
    bool taken[512] = {false};

    for (size_t i = 0; i < field_count(); i++) {
        const struct field *field = field_at(i);
        if (field->gpm_id == 0 || field->entity == ENTITY_LINK)
            continue;
        assert_in_range(field->gpm_id, 1, ARRAY_LEN(taken) - 1);
        assert_false(taken[field->gpm_id]);
        taken[field->gpm_id] = true;
    }
}

static void each_link_of_a_field_has_a_row_of_its_own(void **state)
{
    assert_int_equal(field_of_link(field_by_id(1525), 17)->id, 483);
    assert_int_equal(field_of_link(field_by_id(1531), 2)->id, 881);
    assert_int_equal(field_of_link(field_by_id(1533), 1)->id, 1043);
    for (size_t i = 0; i < field_count(); i++) {
        const struct field *field = field_at(i);
        for (unsigned link = 0;
             field->entity == ENTITY_LINK && link < MAX_LINKS && field->id != FIELD_LINKS_UP;
             link++)
            assert_ptr_not_equal(field_of_link(field, link), field);
    }
}

static void every_row_has_a_dmon_column(void **state)
{
    struct dmon_column power = field_dmon_column(field_by_id(155));

    assert_string_equal(power.tag, "POWER");
    assert_string_equal(power.unit, " W");
    for (size_t i = 0; i < field_count(); i++) {
        const struct field *field = field_at(i);
        struct dmon_column column = field_dmon_column(field);
        assert_true(column.width > 0 && column.tag[0] != '\0' && column.long_tag[0] != '\0');
        if (field->kind != KIND_LACKING && field->kind != KIND_DERIVED)
            assert_string_not_equal(column.tag, "OTHER");
    }
}

static void letter_case_matters_only_between_two_real_names(void **state)
{
    expect_name("dcgm_fi_dev_gpu_temp", 150, "DCGM_FI_DEV_GPU_TEMP");
    expect_name("DCGM_GPU_TEMP", 150, "dcgm_gpu_temp");
    expect_name("dcgm_fi_prof_sm_active", 1002, "dcgm_fi_prof_sm_active");
    expect_name("Dcgm_Fi_Prof_Sm_Active", 1002, "DCGM_FI_PROF_SM_ACTIVE");
}

static void a_misspelling_is_not_found_but_gets_a_suggestion(void **state)
{
    char name[FIELD_NAME_SIZE];

    assert_null(field_by_name("DCGM_FI_DEV_POWER_USAG", name));
    assert_null(field_by_name("", name));
    field_nearest_name("DCGM_FI_DEV_POWER_USAG", name);
    assert_string_equal(name, "DCGM_FI_DEV_POWER_USAGE");
}

static void the_familiar_name_is_the_exporters(void **state)
{
    char name[FIELD_NAME_SIZE];

    field_familiar_name(field_by_id(FIELD_GPU_UTIL), name);
    assert_string_equal(name, "DCGM_FI_DEV_GPU_UTIL");
    field_familiar_name(field_by_id(FIELD_PCIE_TX), name);
    assert_string_equal(name, "DCGM_FI_PROF_PCIE_TX_BYTES");
    field_familiar_name(field_by_id(FIELD_NVLINK_TX), name);
    assert_string_equal(name, "DCGM_FI_PROF_NVLINK_TX_BYTES");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_row_is_found_by_its_id),
        cmocka_unit_test(every_name_leads_to_its_own_row),
        cmocka_unit_test(every_row_has_what_its_kind_needs),
        cmocka_unit_test(no_two_fields_share_a_gpm_metric),
        cmocka_unit_test(each_link_of_a_field_has_a_row_of_its_own),
        cmocka_unit_test(every_row_has_a_dmon_column),
        cmocka_unit_test(letter_case_matters_only_between_two_real_names),
        cmocka_unit_test(a_misspelling_is_not_found_but_gets_a_suggestion),
        cmocka_unit_test(the_familiar_name_is_the_exporters),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
