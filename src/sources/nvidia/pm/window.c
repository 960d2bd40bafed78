#include "sources/nvidia/pm/window.h"

#include "base/clock.h"
#include "model/fields/range.h"

#include <math.h>
#include <string.h>

#define ARRIVAL_NS (150 * MS)

void pm_window_reset(struct pm_window *window, int64_t longest_sample_ns)
{
    *window =
        (struct pm_window){.silence = silence_begin(longest_sample_ns, ARRIVAL_NS, clock_now_ns())};
}

static void witness(struct evidence *evidence, unsigned field_id, double value)
{
    if (field_id == FIELD_GRAPHICS || field_id == FIELD_SM)
        evidence->activity = fmax(evidence->activity, value);
    else if (field_id >= FIELD_PCIE_TX && field_id <= FIELD_NVLINK_RX)
        evidence->link_bytes_per_s += value;
}

static double limit_of(const struct plan_item *item)
{
    if (item->by_name && strstr(item->recipe.terms[0].metric, ".pct_of_peak") != NULL)
        return 100;
    return field_by_id(item->field_id)->limit;
}

static void add_sample(struct pm_window *window, const struct plan *plan,
                       const struct metric_set *set, const double *values, double seconds,
                       struct item_total *totals, struct reply *reply)
{
    struct evidence evidence = {.present = true, .flat = true, .activity = -1};

    for (size_t i = 0; i < plan->item_count; i++) {
        if (!set_has_item(set, i))
            continue;
        const struct plan_item *item = &plan->items[i];
        double value = plan_evaluate(item, set, values, seconds);
        totals[i].sum += window->newest[i].sum;
        totals[i].seconds += window->newest[i].seconds;
        window->newest[i] = (struct item_total){0};
        if (!item->by_name) /* a catalog metric may be a constant, or count cycles */
            evidence.flat &= value == 0;
        if (item->by_name && isnan(value)) {
            totals[i].undefined = true;
        } else if (mean_make_plausible(limit_of(item), &value)) {
            window->newest[i] = (struct item_total){.sum = value * seconds, .seconds = seconds};
            witness(&evidence, item->field_id, value);
        } else {
            totals[i].dropped = true;
            reply->dropped += item->wanted;
        }
    }
    /* One flat sample anywhere taints the batch; a set with no witness cannot tell. */
    evidence.flat = (evidence.flat && evidence.activity >= 0) || reply->evidence.flat;
    reply->evidence = evidence;
}

enum status pm_window_take(struct pm_window *window, struct pm_session *session,
                           const struct plan *plan, const struct metric_set *set,
                           struct item_total *totals, struct reply *reply)
{
    struct batch batch;
    int64_t now_ns = clock_now_ns(), covered_ns = 0;
    enum status status = session_decode(session, 0, &batch, &reply->why);

    reply->overflow = batch.overflow;
    if (status != STATUS_OK)
        return status;
    for (size_t i = 0; i < batch.count; i++) {
        struct sample sample;
        double values[SET_MAX_METRICS];
        if (session_sample(session, &batch, i, &sample, values, &reply->why) != STATUS_OK)
            return reply->why.status;
        int64_t end_ns = (int64_t)sample.end_ns;
        const char *freeze = sample_freeze(&sample, values[0], end_ns, window->last_end_ns);
        if (freeze != NULL)
            return reason_set(&reply->why, STATUS_STALLED, "%s", freeze);
        int64_t length_ns = (int64_t)(sample.end_ns - sample.start_ns);
        window->last_end_ns = end_ns;
        covered_ns += length_ns;
        add_sample(window, plan, set, values, to_seconds(length_ns), totals, reply);
    }
    if (silence_note_batch(&window->silence, covered_ns, batch.image_full, now_ns))
        return reason_set(&reply->why, STATUS_STALLED,
                          "cuptiPmSamplingDecodeData succeeds but has stopped returning samples");
    return STATUS_OK;
}
