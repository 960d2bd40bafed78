#include "services/workloads/device_id.h"
#include "unit.h"

static const struct device_id whole = {.uuid = "GPU-ab-12", .gpu = 6, .minor = 0, .instance = -1};
static const struct device_id slice = {
    .uuid = "GPU-ab-12", .instance_uuid = "MIG-cd-34", .gpu = 6, .minor = 0, .instance = 3};

static void each_form_names_one_device(void **state)
{
    static const struct {
        const char *text;
        const struct device_id *device;
        int64_t share;
    } cases[] = {
        {"GPU-ab-12", &whole, -1},
        {"GPU-ab-12::7", &whole, 7},
        {"GPU-ab-12/vgpu0", &whole, 0},
        {"nvidia0", &whole, -1},
        {"nvidia0/vgpu2", &whole, 2},
        {"6", &whole, -1},
        {"MIG-cd-34", &slice, -1},
        {"MIG-cd-34::1", &slice, 1},
        {"MIG-GPU-ab-12/3/0", &slice, -1},
        {"nvidia0/gi3", &slice, -1},
        {"nvidia0/gi3/vgpu4", &slice, 4},
        {"6.3", &slice, -1},
        {"GPU-ab-12.3", &slice, -1},
        {"GPU-ab-1", NULL, -1},
        {"nvidia6", NULL, -1},
        {"0", NULL, -1},
        {"nvidia6/gi3", NULL, -1},
        {"MIG-GPU-ab-12/0/3", NULL, -1},
    };

    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct device_id id;
        assert_true(device_id_parse(cases[i].text, &id));
        assert_int_equal(device_id_names(&id, &whole), cases[i].device == &whole);
        assert_int_equal(device_id_names(&id, &slice), cases[i].device == &slice);
        assert_int_equal(id.share, cases[i].share);
    }
}

static void other_texts_are_refused(void **state)
{
    static const char *const texts[] = {"",          "GPU-",      "MIG-",       "MIG-GPU-ab/3",
                                        "nvidia",    "nvidiactl", "0.",         "-1",
                                        "nvidia0::", "0.tmp",     "4294967296", "GPU-ab::1::2"};
    struct device_id id;

    for (size_t i = 0; i < ARRAY_LEN(texts); i++)
        assert_false(device_id_parse(texts[i], &id));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_form_names_one_device),
        cmocka_unit_test(other_texts_are_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
