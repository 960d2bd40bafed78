#include "sources/nvidia/catalog/split.h"

#include "sources/nvidia/sampler/recipes.h"

#include <stdlib.h>
#include <string.h>

enum {
    REORDERINGS = 4
};

struct split_fit {
    uint64_t set;
    size_t passes;
};

struct split_search {
    const struct chip *chip;
    const char *const *metrics;
    struct split_fit *verdicts; /* each costs CUPTI several milliseconds */
    size_t verdict_count;
    struct reason failure; /* pending until CUPTI fails */
};

struct split_order {
    size_t metrics[SPLIT_MAX_METRICS];
    size_t count;
};

static uint64_t bit(size_t index)
{
    return UINT64_C(1) << index;
}

size_t split_members(uint64_t set, const char *const *metrics,
                     const char *members[SPLIT_MAX_METRICS])
{
    size_t count = 0;

    for (size_t i = 0; i < SPLIT_MAX_METRICS; i++) {
        if (set & bit(i))
            members[count++] = metrics[i];
    }
    return count;
}

/* 0 once CUPTI has failed. */
static size_t count_passes(struct split_search *search, uint64_t set)
{
    const char *members[SPLIT_MAX_METRICS];
    size_t count = split_members(set, search->metrics, members);
    size_t passes = 0;
    struct reason why;

    if (search->failure.status != STATUS_PENDING)
        return 0;
    if (host_count_passes(search->chip, members, count, &passes, &why) != STATUS_OK)
        reason_set(&search->failure, why.status, "%s: %s",
                   count == 1 ? members[0] : "these metrics together", why.text);
    search->verdicts =
        xrealloc(search->verdicts, search->verdict_count + 1, sizeof(struct split_fit));
    search->verdicts[search->verdict_count++] = (struct split_fit){set, passes};
    return passes;
}

/* A set that holds a known clash is given up; one is accepted only on CUPTI's word for itself. */
static bool fits(struct split_search *search, uint64_t set)
{
    for (size_t i = 0; i < search->verdict_count; i++) {
        const struct split_fit *known = &search->verdicts[i];
        if (known->set == set || (known->passes > 1 && (known->set & ~set) == 0))
            return known->passes == 1;
    }
    return count_passes(search, set) == 1;
}

static void first_fit(struct split_search *search, const struct split_order *order,
                      struct split *split)
{
    memset(split->sets, 0, sizeof(split->sets));
    split->set_count = 0;
    for (size_t i = 0; i < order->count; i++) {
        uint64_t metric = bit(order->metrics[i]);
        size_t at = 0;
        while (at < split->set_count && !fits(search, split->sets[at] | metric))
            at++;
        split->sets[at] |= metric;
        split->set_count += at == split->set_count;
    }
}

/* What fitted nowhere else is hardest to place, so the last set goes first. */
static void order_last_set_first(const struct split *split, struct split_order *order)
{
    order->count = 0;
    for (size_t set = split->set_count; set > 0; set--) {
        for (size_t i = 0; i < SPLIT_MAX_METRICS; i++) {
            if (split->sets[set - 1] & bit(i))
                order->metrics[order->count++] = i;
        }
    }
}

static int compare_names(const void *a, const void *b, void *search)
{
    const char *const *metrics = ((const struct split_search *)search)->metrics;

    return strcmp(metrics[*(const size_t *)a], metrics[*(const size_t *)b]);
}

static void search_orders(struct split_search *search, struct split_order *order,
                          struct split *best)
{
    first_fit(search, order, best);
    struct split attempt = *best;
    /* Two sets could become one only if everything took one pass. */
    size_t fewest = best->passes == 1 ? 1 : 2;

    for (size_t i = 0; i < REORDERINGS && best->set_count > fewest; i++) {
        /* By name, metrics of one unit come together, and these often share counters. */
        if (i == REORDERINGS / 2)
            qsort_r(order->metrics, order->count, sizeof(size_t), compare_names, search);
        else
            order_last_set_first(&attempt, order);
        first_fit(search, order, &attempt);
        if (attempt.set_count < best->set_count)
            *best = attempt;
    }
}

enum status split_metrics(const struct chip *chip, const char *const *metrics, size_t count,
                          struct split *out, struct reason *why)
{
    struct split_search search = {.chip = chip, .metrics = metrics};
    struct split_order order = {0};

    *out = (struct split){0};
    if (count == 0 || count > SPLIT_MAX_METRICS)
        return reason_set(why, STATUS_ERROR, "a plan takes 1 to %d metrics, not %zu",
                          SPLIT_MAX_METRICS, count);
    for (size_t i = 0; i < count; i++) {
        out->passes_alone[i] = count_passes(&search, bit(i));
        if (out->passes_alone[i] <= 1)
            order.metrics[order.count++] = i;
    }
    out->passes = count_passes(&search, UINT64_MAX >> (SPLIT_MAX_METRICS - count));
    search_orders(&search, &order, out);
    free(search.verdicts);
    if (search.failure.status == STATUS_PENDING)
        return STATUS_OK;
    *why = search.failure;
    return why->status;
}

/* Sub-metrics of one base metric read the same counters. */
static bool repeats_base(const char *const *metrics, size_t index)
{
    const char *unit = strstr(metrics[index], "__");
    const char *dot = strchrnul(unit != NULL ? unit : metrics[index], '.');

    for (size_t i = 0; i < index; i++) {
        if (strncmp(metrics[i], metrics[index], (size_t)(dot - metrics[index]) + 1) == 0)
            return true;
    }
    return false;
}

bool metrics_exceed_slots(const struct chip *chip, const char *const *metrics, size_t count)
{
    unsigned slots[SLOT_BANKS] = {0};

    for (size_t i = 0; i < count; i++) {
        if (!repeats_base(metrics, i))
            metric_add_slots(metrics[i], family_of_chip(chip->name), slots);
    }
    return !chip->for_ranges && (slots[0] > SLOTS_PER_BANK || slots[1] > SLOTS_PER_BANK);
}
