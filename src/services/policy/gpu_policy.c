#include "services/policy/gpu_policy.h"

#include "base/log.h"
#include "services/health/service.h"

#include <inttypes.h>

enum {
    LOG_QUIET_SECONDS = 60
};

static const struct reason not_read_yet =
    FIXED_REASON(STATUS_PENDING, LAYER_ENGINE, "it has not been read yet");
static const struct reason not_listed =
    FIXED_REASON(STATUS_GPU_LOST, LAYER_DRIVER, "the driver does not list the GPU");
static const struct reason no_xids = FIXED_REASON(
    STATUS_ERROR, LAYER_ENGINE, "neither the driver's events nor the kernel log can be read");

struct finding {
    struct optional_integer value;
    const struct reason *unwatched;
    struct violation violations[CONDITION_XID_CODES];
    size_t count;
};

static void judge_fields(struct gpu_policy *policy, enum policy_condition condition,
                         const struct view *view, struct finding *out)
{
    struct optional_integer inputs[CONDITION_MAX_INPUTS] = {0};

    for (size_t i = 0; condition_fields[condition][i] != 0; i++) {
        const struct field *field = field_by_id(condition_fields[condition][i]);
        struct reading reading = view_read(view, field);
        if (reading.status != STATUS_OK)
            out->unwatched = reading.why;
        else if (reading.at_ns < policy->set_ns)
            out->unwatched = &not_read_yet;
        else
            inputs[i] = integer_if(true, field->type == TYPE_REAL ? (int64_t)reading.value.real
                                                                  : reading.value.integer);
    }
    out->value = integer_if(out->unwatched == NULL, condition_sum(inputs));
    out->count = condition_judge(&policy->conditions[condition].state, &policy->terms, condition,
                                 inputs, clock_now_ns(), out->violations);
}

static void judge_xids(struct gpu_policy *policy, const struct gpu *gpu, struct finding *out)
{
    const struct xid_tally *tallies;
    const struct xid *latest = xid_ledger_latest(health_xids(gpu), XID_WHOLE_GPU);
    size_t count = xid_ledger_tallies(health_xids(gpu), &tallies);

    if (!policy->xids.has_begun && !health_has_all_xids(gpu)) {
        out->unwatched = &not_read_yet;
        return;
    }
    out->unwatched = health_sees_xids(gpu) ? NULL : &no_xids;
    out->value = integer_if(out->unwatched == NULL, latest != NULL ? latest->code : 0);
    out->count =
        condition_judge_xids(&policy->xids, tallies, count, clock_now_ns(), out->violations);
}

static bool is_news(const struct reason *why, const struct reason *before)
{
    return why != NULL && why->status != STATUS_PENDING &&
           (before == NULL || before->status != why->status);
}

static bool judge_condition(struct gpu_policy *policy, enum policy_condition condition,
                            const struct gpu *gpu, const struct watch *watch,
                            struct notice_log *notices)
{
    struct watched_condition *watched = &policy->conditions[condition];
    struct finding found = {0};

    if (gpu == NULL)
        found.unwatched = &not_listed;
    else if (condition == POLICY_XID)
        judge_xids(policy, gpu, &found);
    else
        judge_fields(policy, condition, watch_view(watch, gpu), &found);
    for (size_t i = 0; gpu != NULL && i < found.count; i++) {
        const struct violation *violation = &found.violations[i];
        double now = to_seconds(clock_wall_ns());
        if (policy->is_logged && now > watched->last_notice + LOG_QUIET_SECONDS)
            log_warn("GPU %u violates its policy on %s: field %u is %" PRId64, gpu->id,
                     policy_condition_name(condition), violation->field, violation->value);
        watched->notices++;
        watched->last_notice = now;
        notice_log_add(notices, (struct doc_notice){gpu->id, watched->last_notice, condition,
                                                    violation->field, violation->value,
                                                    violation->uncorrectable_pages});
    }
    if (policy->is_logged && gpu != NULL && is_news(found.unwatched, watched->unwatched))
        log_warn("GPU %u: the policy on %s is not being watched: %s", gpu->id,
                 policy_condition_name(condition), found.unwatched->text);

    bool has_changed = found.count > 0 || found.value.known != watched->value.known ||
                       found.value.value != watched->value.value;
    watched->value = found.value;
    watched->unwatched = found.unwatched != NULL ? reason_intern(found.unwatched) : NULL;
    return has_changed;
}

bool gpu_policy_judge(struct gpu_policy *policy, const struct gpu *gpu, const struct watch *watch,
                      struct notice_log *notices)
{
    bool has_changed = false;

    for (enum policy_condition condition = 0; condition < POLICY_CONDITION_COUNT; condition++) {
        if (policy_has(&policy->terms, condition))
            has_changed |= judge_condition(policy, condition, gpu, watch, notices);
    }
    return has_changed;
}

bool gpu_policy_is_pending(const struct gpu_policy *policy)
{
    for (enum policy_condition condition = 0; condition < POLICY_CONDITION_COUNT; condition++) {
        const struct reason *why = policy->conditions[condition].unwatched;
        if (why != NULL && why->status == STATUS_PENDING)
            return true;
    }
    return false;
}

void gpu_policy_describe(const struct gpu_policy *policy, struct arena *arena,
                         struct doc_policy *out)
{
    out->terms = policy->terms;
    for (enum policy_condition condition = 0; condition < POLICY_CONDITION_COUNT; condition++) {
        const struct watched_condition *watched = &policy->conditions[condition];
        const struct reason *why = watched->unwatched;
        if (!policy_has(&policy->terms, condition))
            continue;
        *ARRAY_ADD(arena, &out->conditions) = (struct doc_condition){
            condition,
            condition == POLICY_XID ? FIELD_XID : condition_fields[condition][0],
            watched->value,
            why != NULL ? arena_printf(arena, "%s: %s", status_name(why->status), why->text) : "",
            watched->notices,
            real_if(watched->notices > 0, watched->last_notice)};
    }
}
