/* Sharing wanted fields among sets of counters that each take one pass. */
#pragma once

#include "sources/nvidia/sampler/host.h"
#include "sources/nvidia/sampler/recipes.h"

enum {
    PLAN_MAX_ITEMS = 64,
    SET_MAX_METRICS = 48
};

enum packing {
    PACK_TIGHT, /* as few sets as possible */
    PACK_APART, /* one field of the SMs to a set, since those are what flood the buffer */
    PACK_BARE,  /* one field to a set, with nothing but the cycle count beside it */
};

struct plan_item {
    uint16_t field_id;
    bool wanted;          /* otherwise it only witnesses that sampling is alive */
    bool by_name;         /* a catalog metric, whose recipe is given */
    struct recipe recipe; /* in use if the status is STATUS_OK */
    struct reason why;
};

struct metric_set {
    const char *metrics[SET_MAX_METRICS]; /* the first counts cycles */
    size_t count;
    uint64_t items; /* a bit for each item that it measures */
};

struct plan {
    struct plan_item items[PLAN_MAX_ITEMS];
    size_t item_count;
    struct metric_set *sets;
    size_t set_count;
};

/* Starts a zeroed plan off with the witnesses. */
void plan_init(struct plan *plan);
void plan_clear(struct plan *plan);

/* Asks for a field, or with `metric` for a catalog metric. False if the plan is full. */
bool plan_want(struct plan *plan, unsigned field_id, const char *metric);

/* Makes the sets. Items that the chip cannot serve become unsupported, and stay so. */
enum status plan_make(struct plan *plan, const struct chip *chip, enum packing packing,
                      struct reason *why);

/* The item's value in one sample of the set: a ratio, or a rate for sums. */
double plan_evaluate(const struct plan_item *item, const struct metric_set *set,
                     const double *values, double seconds);

int64_t set_longest_period_ns(const struct metric_set *set);

static inline bool set_has_item(const struct metric_set *set, size_t item)
{
    return (set->items >> item & 1) != 0;
}
