/* It prints nothing, and whatever fails, the program goes on. */
#include "tracer/tracer.h"

#include "base/clock.h"
#include "sources/nvidia/abi/cuda.h"
#include "sources/nvidia/abi/cupti.h"
#include "tracer/activity.h"
#include "tracer/exact.h"
#include "tracer/giving_way.h"
#include "tracer/link.h"
#include "tracer/nvtx.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>

#define FLUSH_EVERY_NS (100 * MS)

enum {
    MOST_DRIVER_CALLS = 2048 /* CUDA 13 has under 900 */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
/* A child that is forked while the loader's list is being read finds that list locked for ever. */
static pthread_mutex_t loader_lock = PTHREAD_MUTEX_INITIALIZER;
static struct cupti_subscriber *subscriber; /* NULL unless CUPTI is ours */
static bool traces_activity;
static atomic_bool is_started, has_ranges;

static void stop_tracing(void)
{
    if (traces_activity)
        activity_stop();
    if (subscriber != NULL) {
        exact_stop();
        CUPTI_TRACE(cuptiUnsubscribe, (subscriber));
    }
    traces_activity = false;
    subscriber = NULL;
}

static void give_way(const char *cause)
{
    pthread_mutex_lock(&lock);
    if (subscriber != NULL)
        link_note(NOTE_KERNELS, "%s, so tracing gave way and its kernels are missing from then on",
                  cause);
    stop_tracing();
    pthread_mutex_unlock(&lock);
}

static void *flush_often(void *unused)
{
    while (link_connect()) {
        clock_sleep_ns(FLUSH_EVERY_NS);
        pthread_mutex_lock(&lock);
        if (traces_activity)
            activity_flush();
        pthread_mutex_unlock(&lock);
        pthread_mutex_lock(&loader_lock);
        bool has_copies = giving_way_sees_copies();
        pthread_mutex_unlock(&loader_lock);
        if (has_copies)
            give_way("loaded a second copy of CUPTI");
        link_flush();
    }
    give_way("lost its profiler");
    return unused;
}

static void end_process(void)
{
    if (!is_started)
        return;
    pthread_mutex_lock(&lock);
    stop_tracing();
    pthread_mutex_unlock(&lock);
    link_send(TRACE_GOODBYE, NULL, 0);
    link_flush();
}

static void before_fork(void)
{
    pthread_mutex_lock(&loader_lock);
    nvtx_before_fork();
    link_before_fork();
}

static void in_parent(void)
{
    link_after_fork(false);
    nvtx_after_fork(false);
    pthread_mutex_unlock(&loader_lock);
}

/* A child cannot use its parent's CUDA, so it must not touch CUPTI either. */
static void in_child(void)
{
    link_after_fork(true);
    nvtx_after_fork(true);
    pthread_mutex_unlock(&loader_lock);
    exact_forget();
    pthread_mutex_init(&lock, NULL);
    subscriber = NULL;
    traces_activity = false;
    is_started = false;
    has_ranges = false;
}

static void watch_process(void)
{
    pthread_atfork(before_fork, in_parent, in_child);
    atexit(end_process);
}

static bool start(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    sigset_t all, before;
    pthread_t thread;

    pthread_once(&once, watch_process);
    if (!link_connect())
        return false;
    if (is_started || atomic_exchange(&is_started, true))
        return true;
    /* The program's signals must not come to our thread. */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    if (pthread_create(&thread, NULL, flush_often, NULL) == 0)
        pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return true;
}

/* The program waits here until its GPU is sampled, so that its first kernels have samples. */
static void announce_device(struct cuda_context *context)
{
    struct trace_device device = {0};
    struct buffer metrics = {0};
    struct reason why;

    if (cupti_check(CUPTI_TRACE(cuptiGetDeviceId, (context, &device.device)), &why) != STATUS_OK ||
        cuda_device_uuid((int)device.device, device.uuid, &why) != STATUS_OK)
        link_note(NOTE_KERNELS, "uses a GPU that cannot be identified: %s", why.text);
    else if (link_ask(TRACE_DEVICE, &device, sizeof(device), &metrics))
        exact_add_device(context, device.device, &metrics);
    buffer_free(&metrics);
}

static void on_callback(void *user, int domain, uint32_t id, const void *data)
{
    const struct cupti_driver_call *call = data;
    int error = errno;

    (void)user;
    if (domain == CUPTI_DOMAIN_RESOURCE && id == CUPTI_CONTEXT_CREATED)
        announce_device(((const struct cupti_resource *)data)->context);
    else if (domain == CUPTI_DOMAIN_DRIVER && link_plan()->count > 0)
        exact_driver_call(call);
    else if (domain == CUPTI_DOMAIN_DRIVER && call->site == CUPTI_CALL_ENTER)
        activity_note_launch(call->correlation, nvtx_current_range());
    errno = error;
}

/* It costs a little for each launch, so a program without ranges is spared it. */
static void follow_launches(void)
{
    static const char *const beginnings[] = {
        "cuLaunch", "cuGraphLaunch",        "cuMemcpy",
        "cuMemset", "cuStreamBeginCapture", "cuStreamEndCapture"};

    for (uint32_t id = 1; id < MOST_DRIVER_CALLS; id++) {
        const char *name = NULL;
        if (CUPTI_TRACE(cuptiGetCallbackName, (CUPTI_DOMAIN_DRIVER, id, &name)) != CUPTI_OK ||
            name == NULL)
            continue;
        for (size_t i = 0; i < ARRAY_LEN(beginnings); i++) {
            if (strncmp(name, beginnings[i], strlen(beginnings[i])) == 0)
                CUPTI_TRACE(cuptiEnableCallback, (1, subscriber, CUPTI_DOMAIN_DRIVER, id));
        }
    }
}

bool tracer_begin_ranges(void)
{
    if (!start())
        return false;
    if (has_ranges)
        return true;
    pthread_mutex_lock(&lock);
    if (!atomic_exchange(&has_ranges, true) && subscriber != NULL)
        follow_launches();
    pthread_mutex_unlock(&lock);
    return true;
}

static enum status start_tracing(void *cupti, struct reason *why)
{
    bool is_exact = link_plan()->count > 0;
    int version;

    if (cuda_load(&version, why) != STATUS_OK)
        return why->status;
    int result = CUPTI_TRACE(cuptiSubscribe, (&subscriber, on_callback, NULL));
    if (result != CUPTI_OK)
        subscriber = NULL;
    if (result == CUPTI_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED)
        return reason_set(why, STATUS_BUSY, "it uses CUPTI itself, or runs under another profiler");
    if (cupti_check(result, why) != STATUS_OK ||
        cupti_check(CUPTI_TRACE(cuptiEnableCallback,
                                (1, subscriber, CUPTI_DOMAIN_RESOURCE, CUPTI_CONTEXT_CREATED)),
                    why) != STATUS_OK ||
        (is_exact ? exact_start(cupti, why) : activity_start(why)) != STATUS_OK)
        return why->status;
    traces_activity = !is_exact;
    if (is_exact || has_ranges)
        follow_launches();
    return STATUS_OK;
}

int InitializeInjection(void)
{
    static atomic_bool was_called;
    struct reason why;

    if (atomic_exchange(&was_called, true) || !start())
        return 1;
    void *cupti = giving_way_find_cupti();
    if (cupti == NULL) {
        link_note(NOTE_KERNELS, "is not traced: CUPTI was not found");
        return 1;
    }
    cupti_bind(cupti);
    pthread_mutex_lock(&lock);
    if (start_tracing(cupti, &why) != STATUS_OK) {
        link_note(NOTE_KERNELS, "is not traced: %s", why.text);
        stop_tracing();
    }
    pthread_mutex_unlock(&lock);
    giving_way_watch(cupti, give_way);
    /* Handlers run in reverse, so this one comes before any that CUPTI has just added. */
    atexit(end_process);
    return 1;
}

int InitializeInjectionNvtx2(nvtx_get_exports *get_exports)
{
    return nvtx_attach(get_exports);
}
