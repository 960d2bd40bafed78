#include "events.h"

#include "base/clock.h"
#include "failures.h"
#include "match.h"

#include <limits.h>
#include <pthread.h>
#include <stdlib.h>

#define SLICE_MS 20
#define NO_INSTANCE UINT_MAX

/* One GPU's registration with one set. */
struct listener {
    const struct nvml_event_set *set;
    const struct gpu *gpu;
    struct nvml_device *handle;
    bool wants_xids;
    int64_t since_ns;
    struct {
        uint64_t serial;
        int64_t count;
    } delivered[FAULT_SLOTS];
    struct listener *next;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct listener *listeners;

const struct gpu *events_gpu(const struct nvml_event_set *set)
{
    const struct gpu *gpu = NULL;

    pthread_mutex_lock(&lock);
    for (const struct listener *at = listeners; at != NULL; at = at->next) {
        if (at->set == set)
            gpu = at->gpu;
    }
    pthread_mutex_unlock(&lock);
    return gpu;
}

void events_forget(const struct call *call)
{
    if (call->symbol != SYMBOL_nvmlEventSetFree)
        return;
    pthread_mutex_lock(&lock);
    for (struct listener **link = &listeners; *link != NULL;) {
        struct listener *listener = *link;
        if (listener->set == call->arguments[0].pointer) {
            *link = listener->next;
            free(listener);
        } else {
            link = &listener->next;
        }
    }
    pthread_mutex_unlock(&lock);
}

void events_observe(const struct call *call)
{
    if (call->symbol != SYMBOL_nvmlDeviceRegisterEvents)
        return;
    const struct nvml_event_set *set = call->arguments[2].pointer;

    pthread_mutex_lock(&lock);
    struct listener *listener = listeners;
    while (listener != NULL && (listener->set != set || listener->gpu != call->gpu))
        listener = listener->next;
    if (listener == NULL) {
        listener = xcalloc(1, sizeof(*listener));
        listener->set = set;
        listener->gpu = call->gpu;
        listener->handle = call->arguments[0].pointer;
        listener->since_ns = clock_now_ns();
        listener->next = listeners;
        listeners = listener;
    }
    listener->wants_xids |= (call->arguments[1].word & NVML_EVENT_XID) != 0;
    pthread_mutex_unlock(&lock);
}

static bool take_xid(const struct call *call, struct listener *listener, struct nvml_event *event)
{
    struct fault_entry entry;

    for (size_t cursor = 0; listener->wants_xids && match_next(call, &cursor, &entry);) {
        const struct fault *fault = &entry.fault;
        int64_t *count = &listener->delivered[entry.slot].count;

        /* An Xid is a moment: once it has happened, clearing does not take it back. */
        if (fault->kind != FAULT_XID || fault->begin_ns < listener->since_ns ||
            fault->begin_ns > clock_now_ns())
            continue;
        if (listener->delivered[entry.slot].serial != entry.serial)
            *count = 0;
        listener->delivered[entry.slot].serial = entry.serial;
        if (*count < fault->count && match_fire(&entry)) {
            ++*count;
            *event = (struct nvml_event){listener->handle, NVML_EVENT_XID, (uint64_t)fault->code,
                                         (unsigned)fault->instance, NO_INSTANCE};
            return true;
        }
    }
    return false;
}

/* NVML_TIMEOUT if the faults have nothing to say to this set. */
static int poll_faults(const struct call *wait)
{
    struct call call = *wait;
    int result = NVML_TIMEOUT;

    pthread_mutex_lock(&lock);
    for (struct listener *at = listeners; at != NULL && result == NVML_TIMEOUT; at = at->next) {
        if (at->set != call.arguments[0].pointer)
            continue;
        call.gpu = at->gpu;
        if (take_xid(&call, at, call.arguments[1].pointer)) {
            result = NVML_OK;
        } else {
            int failure = failures_of_hardware(&call);
            result = failure != 0 ? failure : NVML_TIMEOUT;
        }
    }
    pthread_mutex_unlock(&lock);
    return result;
}

int events_wait(const struct call *call)
{
    int64_t deadline_ns = clock_now_ns() + (unsigned)call->arguments[2].word * MS;
    int result;

    if (call->arguments[1].pointer == NULL)
        return symbol_forward(call->symbol, call->arguments);
    do {
        int64_t left_ms = (max_i64(deadline_ns - clock_now_ns(), 0) + MS - 1) / MS;

        failures_wait_for_lock(call);
        result = poll_faults(call);
        if (result == NVML_TIMEOUT)
            result = REAL(nvmlEventSetWait_v2, call->arguments[0], call->arguments[1],
                          {.word = (uintptr_t)min_i64(left_ms, SLICE_MS)});
    } while (result == NVML_TIMEOUT && clock_now_ns() < deadline_ns);
    return result;
}
