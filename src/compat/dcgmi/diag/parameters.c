#include "compat/dcgmi/diag/parameters.h"

#include "base/clock.h"
#include "yaml/tree.h"

#include <float.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#define LOAD_TESTS (~DIAG_BIT(DIAG_SOFTWARE))
#define PINNED "h2d_d2h_single_pinned."
#define UNPINNED "h2d_d2h_single_unpinned."
#define WEEK_SECONDS (7 * 86400)

enum effect {
    IS_ALLOWED,
    NEEDS_PERSISTENCE,
    DURATION,
    CORRECTED_ERRORS,
    TEMPERATURE,
    TESTED_PERCENT,
    LANES,
    GENERATION,
    COPY_GB,
    REPLAYS,
    NVLINKS,
    SLOWER_SHARE,
    MEMORY_MB,
    GFLOPS,
    GFLOPS_SHARE,
    WATTS,
    WATTS_SHARE,
    EFFECT_COUNT
};

static const struct parameter_row {
    const char *name;
    unsigned tests;
    enum effect effect;
    double most; /* 0 for true or false */
} rows[] = {
    {"is_allowed", LOAD_TESTS, IS_ALLOWED, 0},
    {"test_duration", LOAD_TESTS, DURATION, WEEK_SECONDS},
    {"max_sbe_errors", LOAD_TESTS, CORRECTED_ERRORS, 1e9},
    {"temperature_max", LOAD_TESTS, TEMPERATURE, 1000},
    {"require_persistence_mode", DIAG_BIT(DIAG_SOFTWARE), NEEDS_PERSISTENCE, 0},
    {"minimum_allocation_percentage", DIAG_BIT(DIAG_MEMORY), TESTED_PERCENT, 100},
    {PINNED "min_pci_width", DIAG_BIT(DIAG_PCIE), LANES, 32},
    {UNPINNED "min_pci_width", DIAG_BIT(DIAG_PCIE), LANES, 32},
    {PINNED "min_pci_generation", DIAG_BIT(DIAG_PCIE), GENERATION, 10},
    {UNPINNED "min_pci_generation", DIAG_BIT(DIAG_PCIE), GENERATION, 10},
    {PINNED "min_bandwidth", DIAG_BIT(DIAG_PCIE), COPY_GB, 1e6},
    {"max_pcie_replays", DIAG_BIT(DIAG_PCIE), REPLAYS, 1e9},
    {"gpu_nvlinks_expected_up", DIAG_BIT(DIAG_PCIE), NVLINKS, 64},
    {"gflops_tolerance_pcnt", DIAG_BIT(DIAG_DIAGNOSTIC), SLOWER_SHARE, 1},
    {"minimum_bandwidth", DIAG_BIT(DIAG_BANDWIDTH), MEMORY_MB, 1e9},
    {"target_stress", DIAG_BIT(DIAG_STRESS), GFLOPS, 1e9},
    {"target_perf_min_ratio", DIAG_BIT(DIAG_STRESS), GFLOPS_SHARE, 1},
    {"target_power", DIAG_BIT(DIAG_POWER), WATTS, 1e5},
    {"target_power_min_ratio", DIAG_BIT(DIAG_POWER), WATTS_SHARE, 1},
};

static bool is_same_test(const char *a, const char *b)
{
    return strcasecmp(a, b) == 0 ||
           (diag_test_named(a) != DIAG_TEST_COUNT && diag_test_named(a) == diag_test_named(b));
}

bool parameters_add(struct arena *arena, diag_parameters *list, struct diag_parameter parameter,
                    struct buffer *error)
{
    if (strlen(parameter.test) + strlen(parameter.name) >= MAX_PARAMETER_BYTES ||
        strlen(parameter.value) > MAX_PARAMETER_BYTES) {
        buffer_printf(error, "%s: a parameter's name and its value may each have %d bytes",
                      parameter.place, MAX_PARAMETER_BYTES);
        return false;
    }
    FOR_EACH(earlier, *list) {
        if (is_same_test(earlier->test, parameter.test) &&
            strcasecmp(earlier->name, parameter.name) == 0) {
            *earlier = parameter;
            return true;
        }
    }
    if (list->count == MAX_PARAMETERS) {
        buffer_printf(error, "%s: there may be %d parameters", parameter.place, MAX_PARAMETERS);
        return false;
    }
    *ARRAY_ADD(arena, list) = parameter;
    return true;
}

static char *trimmed(char *text)
{
    size_t length = strlen(text);

    while (length > 0 && strchr(" \t\r\n", text[length - 1]) != NULL)
        text[--length] = '\0';
    return text + strspn(text, " \t\r\n");
}

bool parameters_parse(struct arena *arena, const char *text, diag_parameters *list,
                      struct buffer *error)
{
    for (char *rest = (char *)arena_text(arena, text), *item;
         (item = strsep(&rest, ";")) != NULL;) {
        struct diag_parameter parameter = {"", trimmed(item), "", "-p"};
        char *dot = strchr(item, '.'), *equals = strchr(item, '=');
        if (parameter.name[0] == '\0')
            continue;
        if (dot != NULL && equals != NULL && equals > dot + 1) {
            *dot = *equals = '\0';
            parameter =
                (struct diag_parameter){trimmed(item), trimmed(dot + 1), trimmed(equals + 1), "-p"};
            if (diag_test_named(parameter.test) == DIAG_TEST_COUNT &&
                lacking_test_named(parameter.test) == NULL) {
                buffer_printf(error, "-p: there is no test \"%.100s\"", parameter.test);
                return false;
            }
        } else if (strcasecmp(parameter.name, "generic_mode") != 0) {
            buffer_printf(error, "-p: \"%.100s\" is not of the form TEST.NAME=VALUE",
                          parameter.name);
            return false;
        }
        if (!parameters_add(arena, list, parameter, error))
            return false;
    }
    return true;
}

/* NULL if it has no meaning here. */
static const struct parameter_row *row_of(const struct diag_parameter *parameter)
{
    enum diag_test test = diag_test_named(parameter->test);

    for (size_t i = 0; test < DIAG_TEST_COUNT && i < ARRAY_LEN(rows); i++) {
        if ((rows[i].tests & DIAG_BIT(test)) != 0 && strcasecmp(rows[i].name, parameter->name) == 0)
            return &rows[i];
    }
    return NULL;
}

static bool read_value(const struct diag_parameter *parameter, double most, double *out,
                       struct buffer *error)
{
    const char *text = parameter->value;
    bool is_on = false;
    char *end;

    *out = strtod(text, &end);
    if (most == 0 && yaml_read_switch(text, &is_on)) {
        *out = is_on;
        return true;
    }
    if (most > 0 && end != text && *end == '\0' && *out >= 0 && *out <= most)
        return true;
    buffer_printf(error, "%s: %s.%s is \"%s\", but must be ", parameter->place, parameter->test,
                  parameter->name, text);
    if (most > 0)
        buffer_printf(error, "a number from 0 to %.0f", most);
    else
        buffer_add(error, "true or false");
    return false;
}

struct parameter_values {
    struct optional_real of[EFFECT_COUNT];
    int64_t duration_ns[CHECK_TEST_COUNT];
};

/* Where tests share a limit, the strictest counts. Where they share a load, the longest does. */
static void take(struct parameter_values *values, enum diag_test test, enum effect effect,
                 double value)
{
    struct optional_real *kept = &values->of[effect];
    bool is_ceiling = effect == CORRECTED_ERRORS || effect == TEMPERATURE;
    int64_t *duration_ns = &values->duration_ns[__builtin_ctz(diag_tests[test].checks)];

    if (effect == DURATION)
        *duration_ns = max_i64(*duration_ns, max_i64((int64_t)(value * (double)SECOND), 1));
    if (!kept->known || (is_ceiling ? value < kept->value : value > kept->value))
        *kept = real_if(true, value);
}

/* To the check, 0 is a limit that was not given. */
static double least(struct optional_real given, double scale)
{
    return given.known ? fmax(given.value * scale, DBL_MIN) : 0;
}

static struct optional_integer whole(struct optional_real given)
{
    return integer_if(given.known, (int64_t)given.value);
}

static struct check_limits limits_of(const struct optional_real of[EFFECT_COUNT])
{
    bool compares = !of[SLOWER_SHARE].known || of[SLOWER_SHARE].value > 0;

    return (struct check_limits){
        .pcie_generation = (unsigned)ceil(least(of[GENERATION], 1)),
        .pcie_lanes = (unsigned)ceil(least(of[LANES], 1)),
        .pcie_bytes_per_s = least(of[COPY_GB], 1e9),
        .memory_bytes_per_s = least(of[MEMORY_MB], 1e6),
        .power_watts = least(of[WATTS], of[WATTS_SHARE].known ? of[WATTS_SHARE].value : 0.75),
        .operations_per_s =
            least(of[GFLOPS], 1e9 * (of[GFLOPS_SHARE].known ? of[GFLOPS_SHARE].value : 0.95)),
        .tested_share = least(of[TESTED_PERCENT], 0.01),
        .slower_share = compares ? of[SLOWER_SHARE].value : 1,
        .temperature_c = least(of[TEMPERATURE], 1),
        .replays = whole(of[REPLAYS]),
        .corrected_errors = whole(of[CORRECTED_ERRORS]),
        .nvlinks_up = whole(of[NVLINKS])};
}

static void list_name(struct buffer *names, const struct diag_parameter *parameter)
{
    buffer_printf(names, "%s%s%s%s", names->length > 0 ? ", " : "", parameter->test,
                  parameter->test[0] != '\0' ? "." : "", parameter->name);
}

static void note_names(struct diag_plan *plan, const char *lead, struct buffer *names)
{
    if (names->length > 0)
        plan_note(plan, arena_printf(plan->arena, "%s: %s.", lead, names->data));
    buffer_free(names);
}

/* Checks every value, and takes the tests that are not allowed out of the plan. */
static bool check_values(const diag_parameters *list, struct diag_plan *plan, struct buffer *error)
{
    FOR_EACH(parameter, *list) {
        const struct parameter_row *row = row_of(parameter);
        enum diag_test test = diag_test_named(parameter->test);
        double value = 0;
        if (row != NULL && !read_value(parameter, row->most, &value, error))
            return false;
        if (row != NULL && row->effect == IS_ALLOWED && value == 0 &&
            (plan->tests & DIAG_BIT(test)) != 0) {
            plan->tests &= ~DIAG_BIT(test);
            plan_note(plan, arena_printf(plan->arena, "%s is left out, since it is not allowed.",
                                         diag_tests[test].name));
        }
    }
    return true;
}

static void take_values(const diag_parameters *list, struct diag_plan *plan,
                        struct parameter_values *values)
{
    struct buffer meaningless = {0}, unused = {0}, of_extras = {0}, no_error = {0};

    FOR_EACH(parameter, *list) {
        const struct parameter_row *row = row_of(parameter);
        enum diag_test test = diag_test_named(parameter->test);
        double value;
        if (row == NULL)
            list_name(&meaningless, parameter);
        else if ((plan->tests & plan->extras & DIAG_BIT(test)) != 0 && row->effect != IS_ALLOWED)
            list_name(&of_extras, parameter);
        else if (read_value(parameter, row->most, &value, &no_error) &&
                 (plan->tests & DIAG_BIT(test)) != 0)
            take(values, test, row->effect, value);
        else if (row->effect != IS_ALLOWED || value != 0)
            list_name(&unused, parameter);
    }
    note_names(plan, "These parameters have no meaning here", &meaningless);
    note_names(plan, "These parameters are of tests that are not being run", &unused);
    note_names(plan, "These parameters count only from level 3, or if -r names their test",
               &of_extras);
    if (values->of[WATTS].known || values->of[GFLOPS].known)
        plan_note(plan, "A target sets the least that passes. The load itself runs at full power.");
    if ((values->of[WATTS_SHARE].known && !values->of[WATTS].known) ||
        (values->of[GFLOPS_SHARE].known && !values->of[GFLOPS].known))
        plan_note(plan, "A min_ratio has no meaning here without its target.");
}

bool parameters_apply(const diag_parameters *list, struct diag_plan *plan, struct buffer *error)
{
    struct check_request *request = &plan->request;
    struct parameter_values values = {0};
    int64_t asked_ns = 0;

    if (!check_values(list, plan, error))
        return false;
    take_values(list, plan, &values);
    request->limits = limits_of(values.of);
    if (values.of[NEEDS_PERSISTENCE].known && values.of[NEEDS_PERSISTENCE].value == 0)
        *ARRAY_ADD(plan->arena, &request->exemptions) =
            (struct check_exemption){NULL, check_cause_name(FOUND_NO_PERSISTENCE)};
    /* As in DCGM: a warning would drain the node, and sound memory has such errors now and then. */
    if (!values.of[CORRECTED_ERRORS].known)
        *ARRAY_ADD(plan->arena, &request->exemptions) =
            (struct check_exemption){NULL, check_cause_name(FOUND_CORRECTED_ECC)};
    request->tests = 0;
    for (enum diag_test test = 0; test < DIAG_TEST_COUNT; test++)
        request->tests |= (plan->tests & DIAG_BIT(test)) != 0 ? diag_tests[test].checks : 0;
    for (enum check_test test = 0; test < CHECK_TEST_COUNT; test++) {
        if (values.duration_ns[test] != 0)
            request->duration_ns[test] = values.duration_ns[test];
        asked_ns += values.duration_ns[test];
    }
    if (request->timeout_ns == 0 || asked_ns <= request->timeout_ns)
        return true;
    buffer_printf(error, "The tests' durations add up to %.0f s, which is more than the timeout",
                  to_seconds(asked_ns));
    return false;
}
