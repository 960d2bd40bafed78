#include "compat/dcgmi/diag/flags.h"

#include "model/dcgm_errors.h"
#include "model/messages.h"

#include <string.h>
#include <strings.h>

/* Without the spaces around each. */
static text_array split(struct arena *arena, const char *text, const char *separator)
{
    text_array items = {0};

    for (char *rest = (char *)arena_text(arena, text), *item;
         (item = strsep(&rest, separator)) != NULL;) {
        for (size_t length = strlen(item); length > 0 && item[length - 1] == ' ';)
            item[--length] = '\0';
        *ARRAY_ADD(arena, &items) = item + strspn(item, " ");
    }
    return items;
}

static unsigned level_named(const char *name)
{
    static const char *const names[][3] = {
        {"1", "quick", "short"}, {"2", "medium"}, {"3", "long"}, {"4", "xlong"}};

    for (unsigned level = 1; level <= ARRAY_LEN(names); level++) {
        for (size_t i = 0; i < ARRAY_LEN(names[0]) && names[level - 1][i] != NULL; i++) {
            if (strcasecmp(name, names[level - 1][i]) == 0)
                return level;
        }
    }
    return 0;
}

bool plan_take_tests(struct diag_plan *plan, const char *text, struct buffer *error)
{
    text_array names = split(plan->arena, text, ",");
    unsigned level = 1;

    FOR_EACH(name, names) {
        const struct lacking_test *lacking = lacking_test_named(*name);
        if (diag_test_named(*name) != DIAG_TEST_COUNT)
            plan->tests |= DIAG_BIT(diag_test_named(*name));
        else if (level_named(*name) != 0)
            level = (unsigned)max_i64(level, level_named(*name));
        else if (lacking != NULL)
            buffer_printf(error, "warpgauge does not have %s, so no test was run. %s",
                          lacking->name, lacking->instead);
        else
            buffer_printf(error, "There is no test or level \"%.100s\"", *name);
        if (error->length > 0)
            return false;
    }
    /* A site's duration for DCGM's level 3 must not hold up its prolog. */
    if (level == 2)
        plan->extras = DIAG_BIT(DIAG_DIAGNOSTIC) & ~plan->tests;
    plan->tests |= diag_tests_of_level(level);
    check_request_level(&plan->request, level);
    const char *left_out = lacking_tests_of_level(plan->arena, level);
    if (left_out[0] != '\0')
        plan_note(plan,
                  arena_printf(plan->arena, "Here level %u does not include %s.", level, left_out));
    return true;
}

bool plan_take_gpu_count(struct diag_plan *plan, const char *text, struct buffer *error)
{
    plan->request.gpu_count.known =
        strncasecmp(text, "gpu:", strlen("gpu:")) == 0 &&
        parse_integer(text + strlen("gpu:"), 0, MAX_GPUS, &plan->request.gpu_count.value);
    if (!plan->request.gpu_count.known)
        buffer_printf(error, "--expectedNumEntities takes gpu:N, with N up to %d", MAX_GPUS);
    return plan->request.gpu_count.known;
}

bool plan_take_slowdowns(struct diag_plan *plan, const char *text, struct buffer *error)
{
    static const struct {
        const char *name;
        unsigned bit;
    } slowdowns[] = {{"HW_SLOWDOWN", SLOWDOWN_HARDWARE},
                     {"SW_THERMAL", SLOWDOWN_SOFTWARE_THERMAL},
                     {"HW_THERMAL", SLOWDOWN_HARDWARE_THERMAL},
                     {"HW_POWER_BRAKE", SLOWDOWN_POWER_BRAKE}};
    text_array names = split(plan->arena, text, ",");

    FOR_EACH(name, names) {
        int64_t bits, all = 0;
        if (!parse_integer(*name, 0, INT32_MAX, &bits))
            bits = -1;
        for (size_t i = 0; i < ARRAY_LEN(slowdowns); i++) {
            all |= slowdowns[i].bit;
            bits = strcasecmp(*name, slowdowns[i].name) == 0 ? slowdowns[i].bit : bits;
        }
        if ((bits & ~all) != 0) {
            buffer_add(error, "A mask of clock events is a sum or a list of HW_SLOWDOWN (8), "
                              "SW_THERMAL (32), HW_THERMAL (64) and HW_POWER_BRAKE (128)");
            return false;
        }
        plan->request.ignored_slowdowns |= (unsigned)bits;
    }
    return true;
}

static bool ignore_errors(struct diag_plan *plan, const char *gpu, const char *list)
{
    /* Each id, and the one that is reported here: DCGM has two for a thermal slowdown. */
    static const unsigned ignorable[][2] = {{40, 40}, {41, 40}, {80, 80},
                                            {81, 81}, {85, 85}, {101, 101}};
    text_array ids = split(plan->arena, list, ",");

    FOR_EACH(text, ids) {
        size_t before = plan->request.exemptions.count;
        int64_t id;
        for (size_t i = 0; i < ARRAY_LEN(ignorable); i++) {
            if (strcmp(*text, "*") == 0 ||
                parse_integer(*text, ignorable[i][0], ignorable[i][0], &id))
                *ARRAY_ADD(plan->arena, &plan->request.exemptions) =
                    (struct check_exemption){gpu, dcgm_error_of_id(ignorable[i][1])->code};
        }
        if (plan->request.exemptions.count == before)
            return false;
    }
    return true;
}

bool plan_take_ignored_errors(struct diag_plan *plan, const char *text, struct buffer *error)
{
    text_array entries = split(plan->arena, text, ";");

    FOR_EACH(entry, entries) {
        text_array parts = split(plan->arena, *entry, ":");
        const char *gpu =
            parts.count > 1 && strcmp(parts.items[0], "*") != 0 ? parts.items[0] : NULL;
        int64_t id;
        bool fits = (parts.count == 1 || parts.count == 2) &&
                    (gpu == NULL ||
                     (strncasecmp(gpu, "gpu", 3) == 0 && parse_integer(gpu + 3, 0, MAX_GPUS, &id)));
        if ((*entry)[0] == '\0' || (fits && ignore_errors(plan, gpu != NULL ? gpu + 3 : NULL,
                                                          parts.items[parts.count - 1])))
            continue;
        buffer_add(error, "--ignoreErrorCodes takes 40, 41, 80, 81, 85, 101 or *, as in \"40,101\" "
                          "or \"gpu0:40;gpu1:101\"");
        return false;
    }
    return true;
}
