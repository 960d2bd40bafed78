/* The answers that no simulated GPU gives: those of Blackwell, of other drivers and of faults. */
#include "unit.h"

#include "reading.h"

#include <string.h>

static unsigned entries_asked, state_now;
static const char *driver;
static struct nvml_fabric fabric_now;

static int fake_version(char *text, unsigned size)
{
    text_copy(text, size, driver);
    return NVML_OK;
}

/* Links 0 to 3 exist, and every value is 0x30c. */
static int fake_values(struct nvml_device *device, int count, struct nvml_field_value *entries)
{
    for (int i = 0; i < count; i++) {
        bool exists = entries[i].scope < 4 || entries[i].scope == UINT32_MAX;
        entries[i].result = exists ? NVML_OK : NVML_INVALID_ARGUMENT;
        entries[i].type = NVML_AS_ULONGLONG;
        entries[i].value.as_uint64 = 0x30c;
    }
    entries_asked = (unsigned)count;
    calls++;
    return NVML_OK;
}

static int fake_link_errors(struct nvml_device *device, unsigned link, int kind, uint64_t *count)
{
    *count = 10 * (uint64_t)kind + link;
    return link < 4 ? NVML_OK : NVML_INVALID_ARGUMENT;
}

static int fake_fabric_v2(struct nvml_device *device, struct nvml_fabric *fabric)
{
    if (fabric->version != NVML_FABRIC_V2_VERSION)
        return NVML_ARGUMENT_VERSION_MISMATCH;
    *fabric = fabric_now;
    calls++;
    return NVML_OK;
}

static int fake_platform(struct nvml_device *device, struct nvml_platform *platform)
{
    *platform = (struct nvml_platform){.guid = {1, 2}, .slot = 0xff, .tray = 4, .module = 3};
    memset(platform->chassis, '7', sizeof(platform->chassis));
    calls++;
    return NVML_OK;
}

static int fake_inforom(struct nvml_device *device)
{
    calls++;
    return NVML_CORRUPTED_INFOROM;
}

static int fake_margin(struct nvml_device *device, struct nvml_margin *margin)
{
    margin->celsius = -3;
    return NVML_OK;
}

static int fake_affinity(struct nvml_device *device, unsigned count, uint64_t *words)
{
    words[0] = UINT64_MAX;
    words[count - 1] = 5;
    return NVML_OK;
}

static int fake_mode(struct nvml_device *device, unsigned *mode)
{
    *mode = NVML_COMPUTE_EXCLUSIVE;
    return NVML_OK;
}

static int fake_frost(struct nvml_device *device, struct nvml_temperature *reading)
{
    reading->celsius = -5;
    return reading->version == NVML_TEMPERATURE_VERSION ? NVML_OK : NVML_ARGUMENT_VERSION_MISMATCH;
}

static int fake_state(struct nvml_device *device, unsigned *state)
{
    *state = state_now;
    return NVML_OK;
}

static int fake_no_cuda(int *version)
{
    *version = 0;
    return NVML_LIBRARY_NOT_FOUND;
}

static int set_up(void **state)
{
    nvml = (struct nvml_table){
        .nvmlSystemGetDriverVersion = fake_version,
        .nvmlSystemGetCudaDriverVersion_v2 = fake_no_cuda,
        .nvmlDeviceGetFieldValues = fake_values,
        .nvmlDeviceGetNvLinkErrorCounter = fake_link_errors,
        .nvmlDeviceGetGpuFabricInfoV = fake_fabric_v2,
        .nvmlDeviceGetPlatformInfo = fake_platform,
        .nvmlDeviceValidateInforom = fake_inforom,
        .nvmlDeviceGetMarginTemperature = fake_margin,
        .nvmlDeviceGetCpuAffinity = fake_affinity,
        .nvmlDeviceGetComputeMode = fake_mode,
        .nvmlDeviceGetTemperatureV = fake_frost,
        .nvmlDeviceGetPerformanceState = fake_state,
    };
    reader = device_reader_new(NULL);
    return 0;
}

static void numbers_keep_their_sign_and_take_dcgms_codes(void **state)
{
    READ(5, 65, 67, 70, 73, 153);
    expect_status(0, UNSUPPORTED);
    expect_integer(1, 2);
    expect_integer(2, 0);
    expect_integer(3, -1);
    expect_integer(4, 5);
    expect_integer(5, -3);
}

static void a_corrupt_inforom_is_a_value_and_is_not_checked_every_round(void **state)
{
    READ(84);
    assert_int_equal(calls, 1);
    READ(84);
    assert_int_equal(calls, 0);
    expect_integer(0, 0);
}

/* It is slow, but without it the first metrics would come with unknown health. */
static void the_inforom_is_checked_in_the_same_round_as_other_fields(void **state)
{
    READ(153, 84);
    expect_integer(0, -3);
    expect_integer(1, 0);
}

static void each_link_has_its_own_count_and_absent_ones_are_left_out(void **state)
{
    READ(401, 402, 404, 411, 497, 1525);
    expect_integer(0, 21);
    expect_integer(1, 22);
    expect_status(2, UNSUPPORTED);
    expect_integer(3, 31);
    expect_integer(4, 4 * 0x30c);
    expect_integer(5, 20 + 21 + 22 + 23);
}

static void an_error_rate_is_unpacked_from_the_entry_that_it_shares(void **state)
{
    READ(1217, 1218);
    assert_int_equal(entries_asked, 1);
    expect_integer(0, 0x30c);
    assert_float_equal(got[1].value.real * 1e12, 3, 1e-6);
}

static void ids_that_changed_their_meaning_are_not_asked_of_older_drivers(void **state)
{
    driver = "580.65.06";
    READ(1420, 1422);
    expect_status(0, OK);
    expect_status(1, UNSUPPORTED);
    assert_int_equal(entries_asked, 1);
    driver = "580.82.07";
    device_reader_free(reader); /* a new driver means a new worker */
    reader = device_reader_new(NULL);
    READ(1423);
    expect_status(0, OK);
}

static void the_fabric_is_followed_as_it_is_joined(void **state)
{
    fabric_now = (struct nvml_fabric){.state = NVML_FABRIC_JOINING};
    READ(170, 171, 172, 175);
    assert_int_equal(calls, 1);
    expect_integer(0, 2);
    expect_status(1, PENDING);
    expect_status(2, PENDING);
    expect_status(3, UNSUPPORTED);
    fabric_now = (struct nvml_fabric){
        .state = NVML_FABRIC_COMPLETED, .result = NVML_TIMEOUT, .cluster = {0xab, [15] = 1}};
    READ(170, 171, 172);
    expect_integer(0, 4);
    expect_integer(1, NVML_TIMEOUT);
    assert_string_equal(got[2].value.text, "ab000000-0000-0000-0000-000000000001");
}

static void the_platform_is_asked_once_for_all_its_fields(void **state)
{
    READ(571, 572, 573, 574, 577);
    assert_int_equal(calls, 1);
    assert_string_equal(got[0].value.text, "0x0000000000000201");
    assert_string_equal(got[1].value.text, "7777777777777777");
    expect_status(2, UNSUPPORTED);
    expect_integer(3, 4);
    expect_integer(4, 3);
}

static void a_driver_with_only_the_newer_call_gives_a_signed_temperature(void **state)
{
    READ(150);
    expect_integer(0, -5);
}

static void an_unknown_performance_state_is_no_fault_and_may_pass(void **state)
{
    state_now = NVML_PERFORMANCE_UNKNOWN;
    READ(190);
    expect_status(0, PENDING);
    state_now = 8;
    READ(190);
    expect_integer(0, 8);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(numbers_keep_their_sign_and_take_dcgms_codes),
        TEST(a_corrupt_inforom_is_a_value_and_is_not_checked_every_round),
        TEST(the_inforom_is_checked_in_the_same_round_as_other_fields),
        TEST(each_link_has_its_own_count_and_absent_ones_are_left_out),
        TEST(an_error_rate_is_unpacked_from_the_entry_that_it_shares),
        TEST(ids_that_changed_their_meaning_are_not_asked_of_older_drivers),
        TEST(the_fabric_is_followed_as_it_is_joined),
        TEST(the_platform_is_asked_once_for_all_its_fields),
        TEST(a_driver_with_only_the_newer_call_gives_a_signed_temperature),
        TEST(an_unknown_performance_state_is_no_fault_and_may_pass),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
