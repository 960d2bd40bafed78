#include "tools/record/metric_choice.h"

#include "base/text.h"
#include "model/fields/field.h"
#include "sources/nvidia/catalog/complete.h"

#include <stdio.h>
#include <string.h>

#define WHOLE (-1)
#define DCGM_PREFIX "DCGM_"

static const struct role {
    const char *name;
    enum field_id field_id;
    int term; /* the one term of the field's recipe that it takes, or WHOLE */
} roles[] = {
    {"graphics", FIELD_GRAPHICS, WHOLE},   {"sm", FIELD_SM, WHOLE},
    {"occupancy", FIELD_OCCUPANCY, WHOLE}, {"tensor", FIELD_TENSOR, WHOLE},
    {"dram", FIELD_DRAM, WHOLE},           {"dram_read", FIELD_DRAM, 0},
    {"dram_write", FIELD_DRAM, 1},         {"fp64", FIELD_FP64, WHOLE},
    {"fp32", FIELD_FP32, WHOLE},           {"fp16", FIELD_FP16, WHOLE},
    {"imma", FIELD_IMMA, WHOLE},           {"hmma", FIELD_HMMA, WHOLE},
    {"dfma", FIELD_DFMA, WHOLE},           {"pcie_tx", FIELD_PCIE_TX, WHOLE},
    {"pcie_rx", FIELD_PCIE_RX, WHOLE},     {"nvlink_tx", FIELD_NVLINK_TX, WHOLE},
    {"nvlink_rx", FIELD_NVLINK_RX, WHOLE},
};

/* Under a tensor load it is a tenth below the SM clock that NVML gives. */
static const struct metric_choice sm_clock = {.metric = {"sm_clock", UNIT_HERTZ, "sm_clock"},
                                              .recipe.terms = {{"sm__cycles_elapsed.avg", 1}},
                                              .peak = FASTEST_CLOCK_HZ};

/* STATUS_UNSUPPORTED if the chip lacks a term, or the recipe takes several passes. */
static enum status check_alone(const struct chip *chip, const struct recipe *recipe,
                               struct reason *why)
{
    const char *counters[1 + RECIPE_MAX_TERMS] = {CYCLES_METRIC};
    size_t count = 1, passes = 0;

    for (size_t i = 0; i < RECIPE_MAX_TERMS && recipe->terms[i].metric != NULL; i++)
        counters[count++] = recipe->terms[i].metric;
    if (host_count_passes(chip, counters, count, &passes, why) != STATUS_OK)
        return why->status;
    if (passes != 1)
        return reason_set(why, STATUS_UNSUPPORTED,
                          "it takes %zu passes even alone, so it cannot be sampled", passes);
    return STATUS_OK;
}

static enum status resolve_role(const struct role *role, const struct chip *chip,
                                struct metric_choice *out, struct reason *why)
{
    enum family family = family_of_chip(chip->name);

    for (const struct recipe *recipe = NULL;
         (recipe = recipe_next(role->field_id, family, recipe)) != NULL;) {
        out->recipe = *recipe;
        if (role->term != WHOLE) {
            memset(out->recipe.terms, 0, sizeof(out->recipe.terms));
            out->recipe.terms[0] = recipe->terms[role->term];
        }
        TEXT_COPY(out->metric.role, role->name);
        TEXT_COPY(out->metric.unit,
                  metric_is_sum(recipe->terms[0].metric) ? UNIT_BYTES_PER_S : UNIT_RATIO);
        out->peak = field_by_id(role->field_id)->limit;

        enum status status = check_alone(chip, &out->recipe, why);
        if (status != STATUS_UNSUPPORTED)
            return status;
    }
    return reason_set(why, STATUS_UNSUPPORTED, "%s", recipe_absence(role->field_id, family));
}

static enum status resolve_field(const char *name, const struct chip *chip,
                                 struct metric_choice *out, struct reason *why)
{
    char spelling[FIELD_NAME_SIZE];
    const struct field *field = field_by_name(name, spelling);

    if (field == NULL) {
        field_nearest_name(name, spelling);
        return reason_set(why, STATUS_ERROR, "there is no such field. Did you mean %s?", spelling);
    }
    TEXT_COPY(out->metric.name, spelling);
    for (size_t i = 0; i < ARRAY_LEN(roles); i++) {
        if (roles[i].field_id == field->id && roles[i].term == WHOLE)
            return resolve_role(&roles[i], chip, out, why);
    }
    return reason_set(why, STATUS_UNSUPPORTED, "%s",
                      field->kind == KIND_MEAN
                          ? recipe_absence(field->id, family_of_chip(chip->name))
                          : "it does not come from counters that can be sampled");
}

static enum status resolve_counter(const char *name, const struct catalog *catalog,
                                   struct metric_choice *out, struct suggestions *similar,
                                   struct reason *why)
{
    struct capture_metric *metric = &out->metric;
    struct metric_description description;

    if (catalog_complete(catalog, name, metric->name, similar, why) != STATUS_OK)
        return why->status;
    similar->count = 0;

    const struct base_metric *base = catalog_find(catalog, metric->name);
    if (catalog_describe(catalog, base, metric->name + strlen(base->name), &description, why) !=
        STATUS_OK)
        return why->status;
    snprintf(metric->unit, sizeof(metric->unit), "%s%s", description.unit,
             metric_is_sum(metric->name) ? "/s" : "");
    /* Other percentages, such as hit rates, can truly pass 100 in a short sample. */
    if (strstr(metric->name, ".pct_of_peak_sustained_elapsed") != NULL)
        out->peak = 100;
    out->recipe = (struct recipe){.terms = {{metric->name, 1}}};
    return check_alone(catalog_chip(catalog), &out->recipe, why);
}

static enum status resolve(const char *name, const struct chip *chip, struct catalog **catalog,
                           struct metric_choice *out, struct suggestions *similar,
                           struct reason *why)
{
    for (size_t i = 0; i < ARRAY_LEN(roles); i++) {
        if (strcasecmp(name, roles[i].name) == 0) {
            TEXT_COPY(out->metric.name, roles[i].name);
            return resolve_role(&roles[i], chip, out, why);
        }
    }
    if (strcasecmp(name, sm_clock.metric.name) == 0) {
        *out = sm_clock;
        return check_alone(chip, &out->recipe, why);
    }
    if (strncasecmp(name, DCGM_PREFIX, strlen(DCGM_PREFIX)) == 0)
        return resolve_field(name, chip, out, why);
    if (strstr(name, "__") == NULL) {
        for (size_t i = 0; i < ARRAY_LEN(roles); i++)
            suggestions_offer(similar, name, roles[i].name);
        return reason_set(why, STATUS_ERROR,
                          "it is no role, field or catalog metric, and a preset must stand alone");
    }
    if (*catalog == NULL && catalog_open(chip, catalog, why) != STATUS_OK)
        return why->status;
    return resolve_counter(name, *catalog, out, similar, why);
}

enum status metric_choice_resolve(const char *name, const struct chip *chip,
                                  struct catalog **catalog, struct metric_choice *out,
                                  struct buffer *error)
{
    struct suggestions similar = {0};
    struct reason why;

    *out = (struct metric_choice){0};
    if (resolve(name, chip, catalog, out, &similar, &why) == STATUS_OK)
        return STATUS_OK;
    size_t start = error->length;
    buffer_printf(error, "%.200s: %s", name, why.text);
    text_make_printable(error->data + start);
    if (similar.count > 0)
        buffer_printf(error, ". Did you mean %s?", similar.best[0].name);
    return why.status;
}
