#include "engine/policy/monitor_refusals.h"

#include "base/clock.h"
#include "engine/policy/source_policy.h"
#include "store/internal.h"

enum {
    URGENT_REFUSALS = 4 /* of a field that has worked; these do not wait for the next round */
};

int64_t refusal_lifetime_ns(unsigned count, bool has_worked)
{
    if (has_worked)
        return backoff_ns(count, SECOND, 30 * SECOND);
    return backoff_ns(2 * count - 1, 2 * SECOND, LONGEST_REFUSAL_NS);
}

/* GPM's is kept apart, since counter sampling may serve the field meanwhile. */
static struct field_refusal *refusal_of(struct cell *cell, enum source source)
{
    return policy_of(source)->has_fallback ? &cell->gpm_refusal : &cell->refusal;
}

static bool is_urgent(const struct cell *cell, const struct field_refusal *refusal)
{
    return cell->has_worked && refusal->count <= URGENT_REFUSALS;
}

static void plan_expiry(struct monitor *monitor, const struct cell *cell,
                        const struct field_refusal *refusal)
{
    monitor->refusals_expire_ns = min_i64(monitor->refusals_expire_ns, refusal->until_ns);
    if (is_urgent(cell, refusal))
        monitor->refusals_wake_ns = min_i64(monitor->refusals_wake_ns, refusal->until_ns);
}

void refusal_note(struct monitor *monitor, struct cell *cell, enum source source,
                  const struct reason *why, int64_t now_ns)
{
    const struct source_policy *policy = policy_of(source);
    struct field_refusal *refusal = refusal_of(cell, source);

    if (cell->source == source)
        cell->unsupported = why;
    /* A profiling window repeats it without being asked. */
    if (refusal->count == 0 || refusal->doubted) {
        refusal->count++;
        refusal->doubted = false;
        refusal->until_ns = now_ns + refusal_lifetime_ns(refusal->count, cell->has_worked);
        if (policy->refused_until_ns != NULL)
            refusal->until_ns =
                policy->refused_until_ns(monitor, cell, why, refusal->until_ns, now_ns);
        plan_expiry(monitor, cell, refusal);
    }
    /* A passing refusal is not worth taking the GPU's counters for. */
    cell->gpm_lacks_it |= policy->has_fallback && !is_urgent(cell, refusal);
}

void refusal_end(struct cell *cell, enum source source)
{
    *refusal_of(cell, source) = (struct field_refusal){0};
    if (cell->source == source)
        cell->unsupported = NULL;
    if (policy_of(source)->has_fallback)
        cell->gpm_lacks_it = false;
}

/* Returns whether it has just expired. */
static bool expire(struct monitor *monitor, struct cell *cell, enum source source, int64_t now_ns)
{
    struct field_refusal *refusal = refusal_of(cell, source);
    struct lane *lane = &monitor->lanes[source];

    if (refusal->count == 0 || refusal->doubted)
        return false;
    if (now_ns < refusal->until_ns) {
        plan_expiry(monitor, cell, refusal);
        return false;
    }
    refusal->doubted = true;
    if (!cell_is_watched(cell))
        return true;
    if (policy_of(source)->asks_by_reopening)
        lane->must_close |= lane->phase == LANE_READY || lane->phase == LANE_COLLECTING;
    else if (is_urgent(cell, refusal))
        cell_ask_for_watchers(cell, now_ns);
    return true;
}

void refusals_expire(struct monitor *monitor, int64_t now_ns)
{
    bool changed = false;

    if (now_ns < monitor->refusals_expire_ns)
        return;
    monitor->refusals_expire_ns = monitor->refusals_wake_ns = NEVER;
    for (size_t i = 0; i < monitor->store->cell_count; i++) {
        struct cell *cell = monitor->store->cells[i];
        for (enum source source = 0; source < SOURCE_COUNT; source++) {
            if (cell->source == source || policy_of(source)->has_fallback)
                changed |= expire(monitor, cell, source, now_ns);
        }
    }
    if (changed)
        monitor_refresh(monitor);
}

bool refusal_is_doubted(const struct cell *cell, enum source source)
{
    if (policy_of(source)->has_fallback)
        return cell->gpm_refusal.doubted && cell->source != SOURCE_COUNT;
    return cell->refusal.doubted && cell->source == source;
}
