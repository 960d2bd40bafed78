/* Answers requests as the workers would, from the schedule's load and faults. */
#pragma once

#include "model_schedule.h"

#include <math.h>
#include <string.h>

#define GPM_SHORTEST_WINDOW_NS (150 * MS)
enum {
    HOPPER = 9,
};

/* What lies behind a reply's means, which the monitor is not told. */
struct window {
    int64_t from_ns, to_ns;
    int64_t seen_ns; /* the evidence reaches this far */
    const struct fault *freeze;
    bool frozen; /* for some of the window */
};

struct model_lane {
    int64_t worker_ns, session_ns; /* when they began */
    int64_t opened_ns, first_seen_ns;
    int64_t measured_ns, decoded_ns, period_ns;
    struct pm_options options;
    unsigned set, set_count;

    int64_t answer_ns; /* NEVER unless a request is being served, and will end */
    enum status death; /* STATUS_OK if the answer is a reply */
    bool holds_lock;   /* while it hangs */
    struct window window;
    struct reply reply;
};

static inline bool overflow_is_relieved(const struct schedule *schedule, enum cure cure,
                                        const struct pm_options *options)
{
    return (cure == CURE_SMALL_SETS && options->apart) ||
           (cure == CURE_LARGE_BUFFER && options->buffer_bytes >= 64 * MIB) ||
           (cure == CURE_FAST_DECODING &&
            options->decode_every_ns <= min_i64(schedule->shortest_ns / 4, 250 * MS));
}

/* Whether the fault would show in this lane's present worker and session, were it the time. */
static inline bool fault_reaches(const struct schedule *schedule, const struct fault *fault,
                                 const struct model_lane *lane, enum source source)
{
    if (fault->source != source && fault->kind != FAULT_LOST && fault->kind != FAULT_RELOAD)
        return false;
    if (fault->cure == CURE_SESSION)
        return lane->session_ns <= fault->start_ns;
    if (fault->cure == CURE_WORKER)
        return lane->worker_ns <= fault->start_ns;
    return !overflow_is_relieved(schedule, fault->cure, &lane->options);
}

static inline bool fault_is_on(const struct schedule *schedule, const struct fault *fault,
                               const struct model_lane *lane, enum source source, int64_t now_ns)
{
    bool old_library = fault->kind == FAULT_RELOAD && lane->worker_ns < fault->end_ns;

    return now_ns >= fault->start_ns && (now_ns < fault->end_ns || old_library) &&
           fault_reaches(schedule, fault, lane, source);
}

struct call {
    struct schedule *schedule;
    struct model_lane *lane;
    enum source source;
    const struct request *request;
    int64_t now_ns;
    const struct fault *faults[FAULT_KINDS]; /* those that are on */
};

static inline void refuse(struct reason *why, enum status status)
{
    *why = (struct reason){.status = status, .text = "modelled"};
}

static inline void take_time(struct call *call, int64_t least_ms, int64_t most_ms)
{
    call->lane->answer_ns += random_in(&call->schedule->random, least_ms * MS, most_ms * MS);
}

/* What the counters show, which is nothing while they are frozen. */
static inline double counted_mean(const struct call *call, enum channel channel, int64_t from_ns,
                                  int64_t to_ns)
{
    const struct fault *freeze = call->lane->window.freeze;
    const struct load *load = &call->schedule->load;

    if (freeze == NULL || (channel == LINK_BYTES && freeze->kind != FAULT_FROZEN))
        return load_sum(load, channel, from_ns, to_ns) / to_seconds(to_ns - from_ns);
    return (load_sum(load, channel, from_ns, min_i64(to_ns, freeze->start_ns)) +
            load_sum(load, channel, max_i64(from_ns, freeze->end_ns), to_ns)) /
           to_seconds(to_ns - from_ns);
}

static inline bool is_impossible(const struct call *call, enum channel channel)
{
    return call->faults[FAULT_IMPOSSIBLE] ||
           (call->faults[FAULT_IMPOSSIBLE_FIELD] && channel == TENSOR);
}

static inline enum channel channel_of(unsigned field_id)
{
    return field_id == FIELD_GRAPHICS ? GRAPHICS : field_id == FIELD_SM ? SM : TENSOR;
}

static inline void report_window(struct call *call, int64_t to_ns, int64_t seen_ns)
{
    struct model_lane *lane = call->lane;
    struct window *window = &lane->window;

    window->from_ns = lane->measured_ns;
    window->to_ns = lane->measured_ns = max_i64(to_ns, lane->measured_ns);
    window->seen_ns = seen_ns;
    window->frozen = window->freeze != NULL && window->freeze->start_ns < window->to_ns &&
                     window->freeze->end_ns > window->from_ns;
    if (lane->first_seen_ns == NEVER && window->to_ns > window->from_ns)
        lane->first_seen_ns = seen_ns;
    for (size_t i = 0; i < call->request->field_count; i++) {
        struct measurement *out = &lane->reply.measurements[lane->reply.count++];
        enum channel channel = channel_of(call->request->fields[i]);
        bool in_set = channel == GRAPHICS || lane->set == (channel == SM ? 0 : lane->set_count - 1);
        out->field_id = call->request->fields[i];
        out->why.status = STATUS_OK;
        out->seconds = out->value.real = 0;
        if (!in_set || window->to_ns == window->from_ns)
            continue;
        if (is_impossible(call, channel)) {
            refuse(&out->why, STATUS_IMPLAUSIBLE);
        } else {
            out->seconds = to_seconds(window->to_ns - window->from_ns);
            out->value.real = counted_mean(call, channel, window->from_ns, window->to_ns);
        }
    }
}

static inline void report_evidence(struct call *call, enum channel witness, int64_t from_ns,
                                   int64_t to_ns, bool flat)
{
    call->lane->reply.evidence = (struct evidence){
        .present = true,
        .flat = flat,
        .activity = counted_mean(call, witness, from_ns, to_ns),
        .link_bytes_per_s = counted_mean(call, LINK_BYTES, from_ns, to_ns) + IDLE_LINK_BYTES_PER_S};
}

static inline bool all_frozen(const struct call *call, int64_t from_ns, int64_t to_ns)
{
    const struct fault *freeze = call->lane->window.freeze;

    return freeze != NULL && freeze->kind == FAULT_FROZEN && freeze->start_ns <= from_ns &&
           freeze->end_ns >= to_ns;
}

static inline void collect_gpm(struct call *call)
{
    int64_t end_ns = max_i64(call->now_ns, call->lane->measured_ns + GPM_SHORTEST_WINDOW_NS);
    int64_t probe_ns = end_ns + GPM_SHORTEST_WINDOW_NS;

    report_window(call, end_ns, probe_ns);
    report_evidence(call, call->request->closer_look ? GRAPHICS : SM, end_ns, probe_ns,
                    all_frozen(call, end_ns, probe_ns));
    call->lane->answer_ns = probe_ns;
}

/* The first sample is junk. */
static inline void start_pm_set(struct call *call)
{
    struct model_lane *lane = call->lane;

    take_time(call, 80, 150);
    lane->session_ns = call->now_ns;
    lane->period_ns =
        min_i64(lane->options.decode_every_ns / 5, lane->set_count > 1 ? 20 * MS : 100 * MS);
    lane->measured_ns = lane->decoded_ns = lane->answer_ns + lane->period_ns;
}

/* The newest sample serves as evidence, and is reported only once another has followed it. */
static inline void collect_pm(struct call *call)
{
    struct model_lane *lane = call->lane;
    const struct fault *empty = call->faults[FAULT_EMPTY];
    int64_t period_ns = lane->period_ns;
    int64_t until_ns = empty != NULL ? empty->start_ns : call->now_ns;
    int64_t samples = max_i64(until_ns - lane->decoded_ns, 0) / period_ns;
    bool flat = false;

    lane->reply.overflow = call->faults[FAULT_OVERFLOW] != NULL;
    for (int64_t i = 0; i < samples; i++, lane->decoded_ns += period_ns)
        flat |= all_frozen(call, lane->decoded_ns, lane->decoded_ns + period_ns);
    if (lane->reply.overflow || call->now_ns - lane->decoded_ns > 2 * period_ns + 150 * MS) {
        refuse(&lane->reply.why, STATUS_STALLED);
        return;
    }
    report_window(call, lane->decoded_ns - period_ns, lane->decoded_ns);
    if (samples > 0)
        report_evidence(call, GRAPHICS, lane->decoded_ns - period_ns, lane->decoded_ns, flat);
    if (samples > 0 && is_impossible(call, GRAPHICS))
        lane->reply.evidence = (struct evidence){.present = true, .activity = -1};
    if (call->request->rotate && lane->set_count > 1) {
        lane->set = (lane->set + 1) % lane->set_count;
        start_pm_set(call);
    }
}

/* The temperature stands for every device field: its value is the time of the reading. */
static inline void collect_device(struct call *call)
{
    for (size_t i = 0; i < call->request->field_count; i++) {
        struct measurement *out = &call->lane->reply.measurements[call->lane->reply.count++];
        out->field_id = call->request->fields[i];
        out->why.status = STATUS_OK;
        out->value.integer = out->field_id == FIELD_GPU_UTIL
                                 ? load_utilisation_percent(&call->schedule->load, call->now_ns)
                                 : call->now_ns;
        if (call->faults[FAULT_ERROR])
            refuse(&out->why, STATUS_ERROR);
    }
}

static inline void open_session(struct call *call)
{
    struct model_lane *lane = call->lane;

    if (call->now_ns - lane->worker_ns < 10 * MS)
        take_time(call, call->source == SOURCE_PM ? 300 : 20, call->source == SOURCE_PM ? 700 : 60);
    lane->opened_ns = lane->measured_ns = lane->answer_ns;
    lane->first_seen_ns = NEVER;
    lane->set = 0;
    lane->set_count = 1;
    lane->reply.gpu = (struct identity){.uuid = "GPU-model", .architecture = HOPPER};
    if (call->source == SOURCE_PM) {
        lane->set_count = lane->options.apart ? 3 : call->schedule->rotating ? 2 : 1;
        start_pm_set(call);
    }
}

static inline bool strikes(const struct call *call, enum fault_kind kind)
{
    const struct fault *fault = call->faults[kind];

    return fault != NULL && !(fault->spares_opening && call->request->kind == REQUEST_OPEN);
}

static inline enum status refusal_of(const struct call *call)
{
    bool starts = call->request->kind == REQUEST_OPEN || call->request->rotate;
    bool by_field = call->source == SOURCE_NVML && call->request->kind == REQUEST_COLLECT;

    if (strikes(call, FAULT_RELOAD))
        return STATUS_NO_DRIVER;
    if (strikes(call, FAULT_LOST))
        return STATUS_GPU_LOST;
    if (strikes(call, FAULT_DENIED))
        return STATUS_NO_PERMISSION;
    if (strikes(call, FAULT_BUSY) && starts)
        return STATUS_BUSY;
    return strikes(call, FAULT_ERROR) && !by_field ? STATUS_ERROR : STATUS_OK;
}

static inline void find_faults(struct call *call)
{
    struct model_lane *lane = call->lane;

    lane->window = (struct window){0};
    for (size_t i = 0; i < call->schedule->fault_count; i++) {
        const struct fault *fault = &call->schedule->faults[i];
        if (fault_is_on(call->schedule, fault, lane, call->source, call->now_ns))
            call->faults[fault->kind] = fault;
        if (is_freeze(fault->kind) && fault_reaches(call->schedule, fault, lane, call->source))
            lane->window.freeze = fault;
    }
}

/* Works out the lane's answer, and when it arrives. */
static inline void worker_serve(struct schedule *schedule, struct model_lane *lane,
                                enum source source, const struct request *request, int64_t now_ns)
{
    struct call call = {schedule, lane, source, request, now_ns, {0}};
    struct reply *reply = &lane->reply;

    if (request->kind == REQUEST_OPEN) {
        lane->session_ns = now_ns;
        lane->options = request->pm;
    }
    find_faults(&call);
    reply->kind = REPLY_DONE;
    reply->serial = request->serial;
    reply->why.status = lane->death = STATUS_OK;
    reply->count = reply->overflow = reply->evidence.present = 0;
    lane->answer_ns = now_ns;
    if (strikes(&call, FAULT_HANG)) {
        lane->death = STATUS_HUNG;
        lane->holds_lock = call.faults[FAULT_HANG]->holds_lock;
        lane->answer_ns = NEVER;
        return;
    } else if (strikes(&call, FAULT_CRASH)) {
        lane->death = STATUS_CRASHED;
        take_time(&call, 20, 60);
    } else if (request->kind == REQUEST_CLOSE) {
        take_time(&call, 0, source == SOURCE_PM ? 50 : 1);
    } else if (refusal_of(&call) != STATUS_OK) {
        refuse(&reply->why, refusal_of(&call));
    } else if (request->kind == REQUEST_OPEN) {
        open_session(&call);
    } else if (source == SOURCE_GPM) {
        collect_gpm(&call);
    } else if (source == SOURCE_PM) {
        collect_pm(&call);
    } else if (source == SOURCE_NVML) {
        collect_device(&call);
    } else {
        take_time(&call, XID_WAIT_MS, XID_WAIT_MS);
    }
    reply->set_count = lane->set_count;
    take_time(&call, 1, 5);
}
