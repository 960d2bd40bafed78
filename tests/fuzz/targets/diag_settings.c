/* dcgmi diag's -p, its other lists, and its configuration file. Each input is tried as all. */
#include "compat/dcgmi/diag/config_file.h"
#include "compat/dcgmi/diag/flags.h"
#include "fuzz.h"

#include <math.h>

static void check_answer(bool well, struct buffer *error)
{
    REQUIRE(well == (error->length == 0));
    buffer_free(error);
}

static void apply(struct arena *arena, const diag_parameters *parameters)
{
    struct diag_plan plan = {.arena = arena, .tests = diag_tests_of_level(4)};
    const struct check_limits *limits = &plan.request.limits;
    struct buffer error = {0};
    bool well = parameters_apply(parameters, &plan, &error);

    check_answer(well, &error);
    REQUIRE(parameters->count <= MAX_PARAMETERS);
    REQUIRE(!well || (plan.request.tests & CHECK_BIT(CHECK_SOFTWARE)) != 0);
    REQUIRE(limits->pcie_lanes <= 32 && limits->tested_share <= 1 && limits->slower_share <= 1);
    REQUIRE(isfinite(limits->power_watts) && limits->power_watts >= 0);
    for (enum check_test test = 0; test < CHECK_TEST_COUNT; test++)
        REQUIRE(plan.request.duration_ns[test] >= 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct arena arena = {0};
    struct diag_plan plan = {.arena = &arena};
    struct buffer text = {0}, error = {0};
    diag_parameters parameters = {0};
    diag_skus skus = {0};

    buffer_append(&text, data, size);
    const char *line = text.data != NULL ? text.data : "";
    check_answer(parameters_parse(&arena, line, &parameters, &error), &error);
    apply(&arena, &parameters);
    check_answer(diag_file_parse(&plan, "file", &text, &skus, &error), &error);
    FOR_EACH(sku, skus)
        apply(&arena, &sku->parameters);
    check_answer(plan_take_tests(&plan, line, &error), &error);
    check_answer(plan_take_gpu_count(&plan, line, &error), &error);
    check_answer(plan_take_slowdowns(&plan, line, &error), &error);
    check_answer(plan_take_ignored_errors(&plan, line, &error), &error);
    buffer_free(&text);
    arena_free(&arena);
    return 0;
}
