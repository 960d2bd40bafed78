#include "sources/nvidia/sampler/plan.h"

#include "base/clock.h"
#include "model/fields/field.h"

#include <stdlib.h>
#include <string.h>

/* Outside the SMs, so they cost no slot, and on a live GPU they are never all flat. */
static const uint16_t witnesses[] = {FIELD_GRAPHICS, FIELD_DRAM, FIELD_PCIE_TX, FIELD_PCIE_RX};

struct planner {
    struct plan *plan;
    const struct chip *chip;
    enum family family;
    enum packing packing;
    struct metric_set witnessed; /* what a new set starts from */
    struct reason failure;       /* pending until CUPTI fails for a reason other than the metrics */
};

static const struct metric_set cycles_only = {.metrics = {CYCLES_METRIC}, .count = 1};

void plan_init(struct plan *plan)
{
    for (size_t i = 0; i < ARRAY_LEN(witnesses); i++)
        plan->items[plan->item_count++].field_id = witnesses[i];
}

void plan_clear(struct plan *plan)
{
    free(plan->sets);
    plan->sets = NULL;
    plan->set_count = 0;
}

bool plan_want(struct plan *plan, unsigned field_id, const char *metric)
{
    size_t at = 0;

    while (at < plan->item_count && plan->items[at].field_id != field_id)
        at++;
    if (at == PLAN_MAX_ITEMS)
        return false;
    if (at == plan->item_count)
        plan->item_count++;
    plan->items[at] = (struct plan_item){.field_id = (uint16_t)field_id,
                                         .wanted = true,
                                         .by_name = metric != NULL,
                                         .recipe.terms = {{metric, 1}}};
    return true;
}

static size_t find_metric(const struct metric_set *set, const char *metric)
{
    size_t at = 0;

    while (at < set->count && strcmp(set->metrics[at], metric) != 0)
        at++;
    return at;
}

static size_t term_count(const struct recipe *recipe)
{
    size_t count = 0;

    while (count < RECIPE_MAX_TERMS && recipe->terms[count].metric != NULL)
        count++;
    return count;
}

static bool slots_allow(const struct planner *planner, const struct metric_set *before,
                        const struct metric_set *after)
{
    unsigned old[SLOT_BANKS] = {0};
    unsigned added[SLOT_BANKS] = {0};

    for (size_t i = 0; i < after->count; i++)
        metric_add_slots(after->metrics[i], planner->family, i < before->count ? old : added);
    if (old[0] + old[1] == 0 || added[0] + added[1] == 0)
        return true;
    return planner->packing == PACK_TIGHT && old[0] + added[0] <= SLOTS_PER_BANK &&
           old[1] + added[1] <= SLOTS_PER_BANK;
}

static bool takes_one_pass(struct planner *planner, const struct metric_set *set)
{
    struct reason why;
    size_t passes = 0;
    enum status status = host_count_passes(planner->chip, set->metrics, set->count, &passes, &why);

    if (status != STATUS_OK && status != STATUS_UNSUPPORTED)
        planner->failure = why;
    return passes == 1;
}

static bool try_add(struct planner *planner, struct metric_set *set, size_t item)
{
    const struct recipe *recipe = &planner->plan->items[item].recipe;
    struct metric_set grown = *set;

    if (set->count + term_count(recipe) > SET_MAX_METRICS)
        return false;
    for (size_t i = 0; i < term_count(recipe); i++) {
        if (find_metric(&grown, recipe->terms[i].metric) == grown.count)
            grown.metrics[grown.count++] = recipe->terms[i].metric;
    }
    if (grown.count > set->count &&
        !(slots_allow(planner, set, &grown) && takes_one_pass(planner, &grown)))
        return false;
    grown.items |= UINT64_C(1) << item;
    *set = grown;
    return true;
}

static bool try_new_set(struct planner *planner, struct metric_set set, size_t item)
{
    struct plan *plan = planner->plan;

    if (!try_add(planner, &set, item))
        return false;
    plan->sets = xrealloc(plan->sets, plan->set_count + 1, sizeof(set));
    plan->sets[plan->set_count++] = set;
    return true;
}

static bool place_wanted(struct planner *planner, size_t item)
{
    if (planner->packing == PACK_BARE)
        return try_new_set(planner, cycles_only, item);
    for (size_t i = 0; i < planner->plan->set_count; i++) {
        if (try_add(planner, &planner->plan->sets[i], item))
            return true;
    }
    return try_new_set(planner, planner->witnessed, item) ||
           try_new_set(planner, cycles_only, item);
}

static bool place_witness(struct planner *planner, size_t item)
{
    return try_add(planner, &planner->witnessed, item);
}

/* Takes the first recipe with which `place` succeeds. */
static bool choose_recipe(struct planner *planner, size_t index,
                          bool (*place)(struct planner *, size_t))
{
    struct plan_item *item = &planner->plan->items[index];
    const struct recipe *recipe = NULL;

    if (item->by_name || item->why.status == STATUS_OK)
        return place(planner, index);
    while ((recipe = recipe_next(item->field_id, planner->family, recipe)) != NULL) {
        item->recipe = *recipe;
        if (place(planner, index))
            return true;
    }
    return false;
}

static void place_all(struct planner *planner)
{
    struct plan *plan = planner->plan;

    for (size_t i = 0; i < ARRAY_LEN(witnesses) && planner->packing != PACK_BARE; i++) {
        if (plan->items[i].why.status != STATUS_UNSUPPORTED &&
            choose_recipe(planner, i, place_witness))
            plan->items[i].why.status = STATUS_OK;
    }
    for (size_t i = 0; i < plan->item_count; i++) {
        struct plan_item *item = &plan->items[i];
        if (!item->wanted || item->why.status == STATUS_UNSUPPORTED)
            continue;
        if (choose_recipe(planner, i, place_wanted))
            item->why.status = STATUS_OK;
        else if (item->by_name)
            reason_set(&item->why, STATUS_UNSUPPORTED,
                       "this %s has no such metric, or it takes several passes even alone",
                       planner->chip->name);
        else
            reason_set(&item->why, STATUS_UNSUPPORTED, "%s",
                       recipe_absence(item->field_id, planner->family));
    }
}

/* A field that also fits in other sets is measured for more of the time. */
static void fill_spare_room(struct planner *planner)
{
    struct plan *plan = planner->plan;

    for (size_t set = 0; set < plan->set_count; set++) {
        for (size_t i = 0; i < plan->item_count; i++) {
            if (plan->items[i].wanted && plan->items[i].why.status == STATUS_OK)
                try_add(planner, &plan->sets[set], i);
        }
    }
}

enum status plan_make(struct plan *plan, const struct chip *chip, enum packing packing,
                      struct reason *why)
{
    struct planner planner = {plan, chip, family_of_chip(chip->name), packing, cycles_only, {0}};
    size_t passes;

    plan_clear(plan);
    if (host_count_passes(chip, cycles_only.metrics, 1, &passes, why) != STATUS_OK) {
        /* Every chip that samples counts cycles: it is the library that failed. */
        if (why->code == CUPTI_UNKNOWN)
            why->status = STATUS_ERROR;
        return why->status;
    }
    struct plan before = *plan;
    place_all(&planner);
    if (packing == PACK_TIGHT)
        fill_spare_room(&planner);
    if (planner.failure.status == STATUS_PENDING)
        return STATUS_OK;
    /* Verdicts reached while the library failed say nothing about the chip. */
    plan_clear(plan);
    *plan = before;
    *why = planner.failure;
    return why->status;
}

double plan_evaluate(const struct plan_item *item, const struct metric_set *set,
                     const double *values, double seconds)
{
    double value = 0;

    for (size_t i = 0; i < term_count(&item->recipe); i++) {
        const char *metric = item->recipe.terms[i].metric;
        double term = item->recipe.terms[i].weight * values[find_metric(set, metric)];
        value += metric_is_sum(metric) ? term / seconds : term;
    }
    return value;
}

int64_t set_longest_period_ns(const struct metric_set *set)
{
    int64_t period_ns = NEVER;

    for (size_t i = 0; i < set->count; i++)
        period_ns = min_i64(period_ns, metric_longest_period_ns(set->metrics[i]));
    return period_ns;
}
