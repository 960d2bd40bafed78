/* How the monitor treats each source. Each has a file of its own beside this one. */
#pragma once

#include "engine/policy/monitor.h"

/* A method may be NULL unless its comment says otherwise. */
struct source_policy {
    /* Whether its lane is to be open even if no watched field comes from it. */
    bool (*is_always_used)(const struct monitor *monitor);
    /* Whether to open it for a field that another source serves, in case it can now. */
    bool (*should_serve)(const struct monitor *monitor, const struct cell *cell);
    void (*refresh)(struct monitor *monitor); /* after the fields have been routed */
    void (*tick)(struct monitor *monitor, int64_t now_ns);

    bool (*has_work)(const struct monitor *monitor);    /* before its next planned collection */
    bool (*is_outdated)(const struct monitor *monitor); /* so its lane must be opened afresh */
    /* How long it may need to renew a reading, if that does not follow from the interval. */
    int64_t (*round_ns)(const struct monitor *monitor);

    /* These add to a request. */
    void (*ask_to_open)(struct monitor *monitor, int64_t now_ns, struct request *request);
    void (*ask_to_collect)(struct monitor *monitor, int64_t now_ns, struct request *request);

    /* Never NULL. It must call plan_first_collection. */
    void (*opened)(struct monitor *monitor, const struct reply *reply, int64_t now_ns);
    /* Returns whether the round was cut short, so that the rest of it follows at once. */
    bool (*collected)(struct monitor *monitor, const struct reply *reply);
    /* Takes the place of lane_fail, for a failure that the worker has reported. */
    void (*failed)(struct monitor *monitor, const struct reply *reply, int64_t now_ns);
    /* Sets the lane's next collection. Without one, it collects only when it has work. */
    void (*plan_next)(struct monitor *monitor, int64_t now_ns);

    /* Until when its refusal of a field is believed, if not until `usual_ns`. */
    int64_t (*refused_until_ns)(const struct monitor *monitor, const struct cell *cell,
                                const struct reason *why, int64_t usual_ns, int64_t now_ns);

    bool has_fallback;      /* another source may serve a field while this one refuses it */
    bool asks_by_reopening; /* asking again for what it has refused costs a new session */
    bool counts_drops;      /* its replies count the impossible values that they leave out */
    bool has_long_windows;  /* one is a single measurement, which cannot be taken in part */
};

extern const struct source_policy nvml_policy, gpm_policy, pm_policy, events_policy;

/* SOURCE_COUNT, which stands for no source, has one with no methods. */
static inline const struct source_policy *policy_of(enum source source)
{
    static const struct source_policy none;
    static const struct source_policy *const policies[SOURCE_COUNT + 1] = {
        [SOURCE_NVML] = &nvml_policy,     [SOURCE_GPM] = &gpm_policy, [SOURCE_PM] = &pm_policy,
        [SOURCE_EVENTS] = &events_policy, [SOURCE_COUNT] = &none,
    };

    return policies[source];
}

static inline bool lane_was_never_supported(const struct lane *lane)
{
    return !lane->has_opened && lane->failure != NULL &&
           lane->failure->status == STATUS_UNSUPPORTED;
}
