#include "unit.h"

#include "sources/nvidia/abi/cuda.h"

#include <string.h>

static int compute_mode;

static int fail_to_retain(struct cuda_context **context, int device)
{
    return CUDA_UNKNOWN;
}

static int fake_attribute(int *value, int attribute, int device)
{
    *value = compute_mode;
    return attribute == CUDA_COMPUTE_MODE ? CUDA_OK : CUDA_INVALID_VALUE;
}

static void a_prohibited_gpu_is_told_from_an_unknown_error(void **state)
{
    struct cuda_context *context;
    struct reason why;

    cuda.cuDevicePrimaryCtxRetain = fail_to_retain;
    cuda.cuDeviceGetAttribute = fake_attribute;
    assert_int_equal(cuda_enter_device(0, &context, &why), STATUS_ERROR);
    assert_string_equal(why.text, "cuDevicePrimaryCtxRetain returned CUDA_ERROR_UNKNOWN (999)");
    compute_mode = CUDA_COMPUTE_PROHIBITED;
    assert_int_equal(cuda_enter_device(0, &context, &why), STATUS_NO_PERMISSION);
    assert_non_null(strstr(why.text, "compute mode"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_prohibited_gpu_is_told_from_an_unknown_error),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
