#include "unit.h"

#include "base/clock.h"
#include "reading.h"

#include <math.h>
#include <string.h>

static struct nvml_field_value driver_values[300]; /* by NVML's id */
static unsigned last_scope;
static unsigned spoiler; /* a batch with this id fails as a whole */
static int call_result;

static int answer(void)
{
    calls++;
    return call_result;
}

static int fake_values(struct nvml_device *device, int count, struct nvml_field_value *entries)
{
    for (int i = 0; i < count; i++) {
        if (entries[i].id == spoiler) {
            calls++;
            return NVML_UNKNOWN;
        }
        last_scope = entries[i].scope;
        entries[i] = driver_values[entries[i].id];
    }
    return answer();
}

static int fake_memory(struct nvml_device *device, struct nvml_memory *memory)
{
    *memory = (struct nvml_memory){.total = 100 * MIB, .free = 70 * MIB, .used = 30 * MIB};
    return answer();
}

static int fake_memory_v2(struct nvml_device *device, struct nvml_memory_v2 *memory)
{
    *memory = (struct nvml_memory_v2){
        .total = 100 * MIB, .reserved = 5 * MIB, .free = 75 * MIB - 1, .used = 20 * MIB + 1};
    return answer();
}

static int fake_clock(struct nvml_device *device, int which, unsigned *mhz)
{
    *mhz = which == 1 ? 1980 : 2619;
    return answer();
}

static int fake_power(struct nvml_device *device, unsigned *milliwatts)
{
    *milliwatts = 71250;
    return answer();
}

static int fake_reasons(struct nvml_device *device, uint64_t *mask)
{
    *mask = 0x44;
    return answer();
}

static int fake_serial(struct nvml_device *device, char *text, unsigned size)
{
    memset(text, 'x', size);
    text[1] = '\n';
    return answer();
}

static int fake_retired(struct nvml_device *device, int cause, unsigned *count, uint64_t *pages)
{
    *count += 6;
    return NVML_INSUFFICIENT_SIZE;
}

static int fake_version(char *text, unsigned size)
{
    text_copy(text, size, "590.44.01");
    return NVML_OK;
}

static void set_value(unsigned id, uint64_t value)
{
    driver_values[id] =
        (struct nvml_field_value){.type = NVML_AS_ULONGLONG, .value.as_uint64 = value};
}

static int set_up(void **state)
{
    nvml = (struct nvml_table){
        .nvmlDeviceGetFieldValues = fake_values,
        .nvmlDeviceGetMemoryInfo = fake_memory,
        .nvmlDeviceGetMemoryInfo_v2 = fake_memory_v2,
        .nvmlDeviceGetClockInfo = fake_clock,
        .nvmlDeviceGetPowerUsage = fake_power,
        .nvmlDeviceGetCurrentClocksThrottleReasons = fake_reasons,
        .nvmlDeviceGetSerial = fake_serial,
        .nvmlDeviceGetRetiredPages = fake_retired,
        .nvmlSystemGetDriverVersion = fake_version,
    };
    for (size_t i = 0; i < ARRAY_LEN(driver_values); i++)
        driver_values[i] = (struct nvml_field_value){.result = NVML_NOT_SUPPORTED};
    call_result = NVML_OK;
    spoiler = 0;
    reader = device_reader_new(NULL);
    return 0;
}

static void values_come_in_the_fields_units(void **state)
{
    READ(100, 101, 155, 112, 390);
    expect_integer(0, 1980);
    expect_integer(1, 2619);
    assert_float_equal(got[2].value.real, 71.25, 1e-6);
    expect_integer(3, 0x44);
    expect_integer(4, 70);
}

static void entries_of_the_one_batch_are_independent(void **state)
{
    set_value(83, (UINT64_C(1) << 60) + 1);
    set_value(82, 41);
    driver_values[142].result = NVML_NO_PERMISSION;
    driver_values[230].result = NVML_INVALID_ARGUMENT;
    READ(156, 449, 140, 394, 1523);
    assert_int_equal(calls, 1);
    expect_integer(0, (UINT64_C(1) << 60) + 1);
    expect_status(1, UNSUPPORTED);
    expect_integer(2, 41);
    expect_status(3, NO_PERMISSION);
    expect_status(4, UNSUPPORTED);
}

static void memory_fields_share_a_call_and_round_down(void **state)
{
    READ(250, 251, 252, 253);
    assert_int_equal(calls, 1);
    expect_integer(0, 100);
    expect_integer(1, 74);
    expect_integer(2, 20);
    expect_integer(3, 5);
}

static void an_old_driver_gives_all_but_reserved_memory(void **state)
{
    nvml.nvmlDeviceGetMemoryInfo_v2 = NULL;
    READ(253, 252);
    expect_status(0, UNSUPPORTED);
    expect_integer(1, 30);
}

static void unified_memory_is_explained_and_a_refusal_is_not_kept(void **state)
{
    call_result = NVML_NOT_SUPPORTED;
    READ(252);
    expect_status(0, UNSUPPORTED);
    assert_non_null(strstr(got[0].why.text, "shared"));
    call_result = NVML_OK;
    READ(252);
    expect_integer(0, 20);
}

static void a_field_that_spoils_the_batch_costs_only_itself(void **state)
{
    set_value(83, 7);
    set_value(82, 41);
    set_value(142, 3);
    spoiler = 82;
    READ(156, 140, 394);
    expect_integer(0, 7);
    expect_status(1, ERROR);
    expect_integer(2, 3);
    READ(156, 140, 394);
    assert_int_equal(calls, 2);
    spoiler = 0;
    READ(156, 140, 394);
    expect_integer(1, 41);
    READ(156, 140, 394);
    assert_int_equal(calls, 1);
}

static void fields_whose_turn_comes_too_late_are_put_off(void **state)
{
    READ(53);
    terms.stop_ns = clock_now_ns();
    READ(250, 155, 252, 53);
    assert_int_equal(calls, 1);
    assert_in_range(got[0].at_ns, terms.stop_ns, clock_now_ns());
    assert_int_equal(got[1].attempt, ATTEMPT_PUT_OFF);
    expect_integer(2, 20);
    expect_status(3, OK);
}

static void a_missing_sensor_is_not_zero_degrees(void **state)
{
    set_value(82, 0);
    READ(140);
    expect_status(0, UNSUPPORTED);
}

static void a_sensor_that_drops_out_can_come_back(void **state)
{
    set_value(82, 40);
    READ(140);
    set_value(82, 0);
    READ(140);
    expect_status(0, IMPLAUSIBLE);
    set_value(82, 42);
    READ(140);
    expect_integer(0, 42);
}

static void impossible_values_are_withheld_with_one_sentence(void **state)
{
    set_value(82, 201);
    set_value(83, INT64_MAX - 15);
    driver_values[3] = (struct nvml_field_value){.type = NVML_AS_DOUBLE, .value.as_double = NAN};
    driver_values[4] = (struct nvml_field_value){.type = NVML_AS_INT, .value.as_int = -1};
    READ(140, 156, 310, 311);
    for (size_t i = 0; i < 4; i++) {
        expect_status(i, IMPLAUSIBLE);
        assert_string_equal(got[i].why.text, got[0].why.text);
    }
}

static void an_override_has_no_value_until_it_is_set(void **state)
{
    for (unsigned id = 265; id <= 268; id++)
        set_value(id, UINT32_MAX);
    set_value(263, UINT32_MAX);
    READ(1439, 1440, 1441, 1442, 1437);
    for (size_t i = 0; i < 4; i++)
        expect_status(i, PENDING);
    expect_integer(4, UINT32_MAX);
    set_value(268, 250);
    READ(1442);
    expect_integer(0, 250);
}

static void text_is_made_safe_and_read_once(void **state)
{
    READ(53);
    READ(53);
    assert_int_equal(calls, 0);
    expect_status(0, OK);
    assert_int_equal(strlen(got[0].value.text), VALUE_TEXT_SIZE - 1);
    assert_memory_equal(got[0].value.text, "x?x", 3);
}

static void a_lost_gpu_or_driver_ends_the_round_but_not_the_next(void **state)
{
    call_result = NVML_GPU_IS_LOST;
    READ(100, 155, 156);
    assert_int_equal(calls, 1);
    expect_status(0, GPU_LOST);
    call_result = NVML_DRIVER_NOT_LOADED;
    READ(100, 155);
    assert_int_equal(calls, 1);
    expect_status(1, NO_DRIVER);
    call_result = NVML_OK;
    READ(100);
    expect_integer(0, 1980);
}

static void a_rate_is_sent_as_the_totals_that_it_needs(void **state)
{
    set_value(138, 5000);
    set_value(139, 7000);
    READ(449, 897);
    assert_int_equal(last_scope, UINT32_MAX);
    expect_status(0, OK);
    assert_int_equal(got[0].totals.of[0], 5000);
    assert_int_equal(got[0].totals.of[1], 7000);
    assert_int_equal(got[1].totals.of[0], 0);
    assert_int_equal(got[1].totals.of[1], 7000);
    set_value(138, UINT64_MAX);
    READ(449, 897);
    expect_status(0, IMPLAUSIBLE);
    expect_status(1, OK);
}

static void other_fields_are_refused_without_a_call(void **state)
{
    READ(200, 1001, 999);
    assert_int_equal(calls, 0);
    for (size_t i = 0; i < 3; i++)
        expect_status(i, UNSUPPORTED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(values_come_in_the_fields_units),
        TEST(entries_of_the_one_batch_are_independent),
        TEST(memory_fields_share_a_call_and_round_down),
        TEST(an_old_driver_gives_all_but_reserved_memory),
        TEST(unified_memory_is_explained_and_a_refusal_is_not_kept),
        TEST(a_field_that_spoils_the_batch_costs_only_itself),
        TEST(fields_whose_turn_comes_too_late_are_put_off),
        TEST(a_missing_sensor_is_not_zero_degrees),
        TEST(a_sensor_that_drops_out_can_come_back),
        TEST(impossible_values_are_withheld_with_one_sentence),
        TEST(an_override_has_no_value_until_it_is_set),
        TEST(text_is_made_safe_and_read_once),
        TEST(a_lost_gpu_or_driver_ends_the_round_but_not_the_next),
        TEST(a_rate_is_sent_as_the_totals_that_it_needs),
        TEST(other_fields_are_refused_without_a_call),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
