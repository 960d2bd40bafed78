/* Profiling through CUPTI's PM sampling: one set of counters at a time, in rotation. */
#include "sources/nvidia/common/source.h"
#include "base/clock.h"
#include "sources/nvidia/pm/planning.h"
#include "sources/nvidia/pm/window.h"

#include <stdlib.h>

/* A set's first and last samples are not used, so short turns need short samples. */
#define ROTATING_PERIOD_NS (20 * MS)
enum {
    SAMPLES_PER_DECODE = 5
};

struct pm_lane {
    struct sampler_device device;
    struct pm_options options;
    struct requested_names names;
    struct plan plan;
    enum packing packing;
    size_t current;
    struct pm_session *session; /* NULL if none of the fields can be sampled */
    struct pm_window window;
};

static void stop_session(struct pm_lane *lane)
{
    session_stop(lane->session);
    lane->session = NULL;
}

static enum status try_current_set(struct pm_lane *lane, struct reason *why)
{
    const struct metric_set *set = &lane->plan.sets[lane->current];
    int64_t every_ns = lane->options.decode_every_ns, shortest_ns, longest_ns;
    struct session_settings settings = {
        .period_ns = min_i64(set_longest_period_ns(set), every_ns / SAMPLES_PER_DECODE),
        .buffer_bytes = lane->options.buffer_bytes,
        .image_count = 1,
        .room_ns = every_ns + min_i64(every_ns, SECOND),
        .force_sysclk = lane->options.force_sysclk};

    if (lane->plan.set_count > 1)
        settings.period_ns = min_i64(settings.period_ns, ROTATING_PERIOD_NS);
    lane->session = session_open(&lane->device, set->metrics, set->count, &settings, why);
    if (lane->session != NULL && session_begin(lane->session, why) != STATUS_OK)
        stop_session(lane);
    sample_length_bounds(&lane->device.chip, &settings, &shortest_ns, &longest_ns);
    pm_window_reset(&lane->window, longest_ns);
    return lane->session != NULL ? STATUS_OK : why->status;
}

/* One pass on paper is not enough: the GPU may still refuse a set. Split until it is clear why. */
static void narrow_down(struct pm_lane *lane, const struct reason *refusal)
{
    if (lane->packing != PACK_BARE) {
        lane->packing++;
        return;
    }
    for (size_t i = 0; i < lane->plan.item_count; i++) {
        if (set_has_item(&lane->plan.sets[lane->current], i))
            lane->plan.items[i].why = *refusal;
    }
    lane->packing = lane->options.apart ? PACK_APART : PACK_TIGHT;
}

static enum status start_current_set(struct pm_lane *lane, struct reason *why)
{
    while (lane->plan.set_count > 0) {
        lane->current %= lane->plan.set_count;
        enum status status = try_current_set(lane, why);
        if (status == STATUS_OK || why->code != CUPTI_NOT_SUPPORTED)
            return status;
        narrow_down(lane, why);
        if (plan_make(&lane->plan, &lane->device.chip, lane->packing, why) != STATUS_OK)
            return why->status;
    }
    return STATUS_OK;
}

static void close_lane(void *state)
{
    struct pm_lane *lane = state;

    session_stop(lane->session);
    plan_clear(&lane->plan);
    requested_names_clear(&lane->names);
    sampler_device_close(&lane->device);
    free(lane);
}

static void *open_lane(const struct request *request, struct reply *reply)
{
    struct pm_lane *lane = xcalloc(1, sizeof(*lane));

    lane->options = request->pm;
    lane->packing = request->pm.apart ? PACK_APART : PACK_TIGHT;
    if (sampler_device_open(request->gpu.uuid, &lane->device, &reply->why) != STATUS_OK ||
        plan_request(&lane->plan, &lane->device.chip, request, &lane->names, &reply->why) !=
            STATUS_OK ||
        plan_make(&lane->plan, &lane->device.chip, lane->packing, &reply->why) != STATUS_OK ||
        start_current_set(lane, &reply->why) != STATUS_OK) {
        close_lane(lane);
        return NULL;
    }
    TEXT_COPY(reply->chip, lane->device.chip.name);
    reply->set_count = (unsigned)lane->plan.set_count;
    return lane;
}

static void report(const struct plan *plan, const struct item_total *totals,
                   struct measurement *out)
{
    size_t i = 0;

    while (i < plan->item_count && plan->items[i].field_id != out->field_id)
        i++;
    if (i == plan->item_count) {
        reason_set(&out->why, STATUS_UNSUPPORTED, "more than %d fields ask for counter sampling",
                   PLAN_MAX_ITEMS);
    } else if (totals[i].dropped && totals[i].seconds == 0) {
        reason_set(&out->why, STATUS_IMPLAUSIBLE, "the counters gave values that cannot be true");
    } else if (totals[i].undefined && totals[i].seconds == 0) {
        reason_set(&out->why, STATUS_PENDING, "nothing has happened for it to be a ratio of");
    } else {
        out->why = plan->items[i].why;
        out->seconds = totals[i].seconds;
        out->value.real = out->seconds > 0 ? totals[i].sum / out->seconds : 0;
    }
}

/* After a pause the buffer holds old samples, which would pass for new ones, or has overflowed. */
static bool has_fallen_behind(const struct pm_lane *lane)
{
    return lane->session != NULL && clock_now_ns() - lane->window.silence.decoded_ns >
                                        2 * lane->options.decode_every_ns + SECOND;
}

static enum status collect(void *state, const struct request *request,
                           struct measurement *measurements, struct reply *reply)
{
    struct pm_lane *lane = state;
    struct item_total totals[PLAN_MAX_ITEMS] = {0};
    bool behind = has_fallen_behind(lane);

    if (lane->session != NULL && !behind &&
        pm_window_take(&lane->window, lane->session, &lane->plan, &lane->plan.sets[lane->current],
                       totals, reply) != STATUS_OK)
        return reply->why.status;
    int64_t decoded_ns = lane->window.silence.decoded_ns;
    if (behind || (request->rotate && lane->plan.set_count > 1)) {
        stop_session(lane);
        lane->current += request->rotate;
        if (start_current_set(lane, &reply->why) != STATUS_OK)
            return reply->why.status;
    }
    for (size_t i = 0; i < request->field_count; i++) {
        report(&lane->plan, totals, &measurements[i]);
        measurements[i].at_ns = decoded_ns;
    }
    reply->set_count = (unsigned)lane->plan.set_count;
    return STATUS_OK;
}

const struct source_methods pm_source = {open_lane, collect, close_lane};
