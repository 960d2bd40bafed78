#include "tracer/exact.h"

#include "sources/nvidia/abi/cupti_search.h"
#include "sources/nvidia/sampler/range_session.h"
#include "tracer/link.h"

#include <dlfcn.h>
#include <pthread.h>
#include <regex.h>
#include <stdatomic.h>
#include <string.h>

struct exact_device {
    struct buffer text;
    const char *metrics[TRACER_MAX_METRICS];
    size_t count;
};

static atomic_bool is_on;
static atomic_int captures; /* streams that record a graph, where launches do not run */
static struct cuda_context *_Atomic last_context;
static regex_t pattern;
static char *(*demangle)(const char *name, char *to, size_t *size, int *status);

/* A launch holds it from its entry to its exit, so that no other kernel is counted with it. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local unsigned launch_depth;
static struct exact_device devices[TRACER_MAX_DEVICES];
static int64_t matched, measured;
static struct range_session *session;
static struct trace_exact result;
static unsigned range_depth; /* of the range that is being measured */

enum status exact_start(void *cupti, struct reason *why)
{
    void *cxx = dlopen("libstdc++.so.6", RTLD_LAZY);
    void *function = cxx != NULL ? dlsym(cxx, "__cxa_demangle") : NULL;

    memcpy(&demangle, &function, sizeof(demangle));
    cupti_load_sibling(cupti);
    if (regcomp(&pattern, link_plan()->pattern, REG_EXTENDED | REG_NOSUB) != 0)
        return reason_set(why, STATUS_ERROR, "the pattern is no regular expression");
    is_on = true;
    return STATUS_OK;
}

static void close_session(void)
{
    range_close(session);
    session = NULL;
    range_depth = 0;
}

static void fail(const struct reason *why)
{
    link_note(NOTE_EXACT, "cannot be measured: %s", why->text);
    close_session();
    is_on = false;
}

void exact_stop(void)
{
    if (!atomic_exchange(&is_on, false) || launch_depth > 0)
        return;
    pthread_mutex_lock(&lock);
    if (session != NULL)
        link_note(NOTE_EXACT, "ran its range only %u more times, and these metrics take %zu",
                  result.passes, range_passes(session));
    else if (measured == 0 && last_context != NULL)
        link_note(NOTE_EXACT, "had %lld %s that match, and %lld were to be skipped",
                  (long long)matched, link_plan()->of_ranges ? "ranges" : "launches",
                  (long long)link_plan()->skip);
    close_session();
    pthread_mutex_unlock(&lock);
}

void exact_forget(void)
{
    is_on = false;
}

void exact_add_device(struct cuda_context *context, uint32_t number, struct buffer *metrics)
{
    struct reason why;

    if (!is_on || number >= TRACER_MAX_DEVICES || metrics->length == 0 || launch_depth > 0)
        return;
    struct exact_device *device = &devices[number];
    pthread_mutex_lock(&lock);
    if (last_context == NULL && range_start(&why) != STATUS_OK)
        fail(&why);
    last_context = context;
    if (device->count == 0) {
        device->text = *metrics;
        *metrics = (struct buffer){0};
        for (size_t at = 0; at < device->text.length && device->count < TRACER_MAX_METRICS;
             at += strlen(device->text.data + at) + 1)
            device->metrics[device->count++] = device->text.data + at;
    }
    pthread_mutex_unlock(&lock);
}

static bool matches(const char *name)
{
    int status;
    char *plain =
        demangle && strncmp(name, "_Z", 2) == 0 ? demangle(name, NULL, NULL, &status) : NULL;
    bool found = regexec(&pattern, name, 0, NULL, 0) == 0 ||
                 (plain != NULL && regexec(&pattern, plain, 0, NULL, 0) == 0);

    free(plain);
    return found;
}

static bool is_chosen(const char *name)
{
    return is_on && captures == 0 && measured < link_plan()->count && matches(name) &&
           ++matched > link_plan()->skip;
}

static void open_session(struct cuda_context *context, enum event_kind kind, uint32_t name)
{
    struct reason why;

    result = (struct trace_exact){.kind = kind, .name = name};
    if (context == NULL || CUPTI_TRACE(cuptiGetDeviceId, (context, &result.device)) != CUPTI_OK ||
        result.device >= TRACER_MAX_DEVICES || devices[result.device].count == 0)
        return;
    session = range_open(context, devices[result.device].metrics, devices[result.device].count,
                         kind == EVENT_RANGE ? RANGE_REPEATED : RANGE_ONE_KERNEL, &why);
    if (session == NULL)
        fail(&why);
}

static void begin_round(void)
{
    struct reason why;

    if (session != NULL && range_begin_round(session, &why) != STATUS_OK)
        fail(&why);
}

static void end_round(void)
{
    bool is_complete = false;
    struct reason why;

    result.passes++;
    if (range_end_round(session, &is_complete, &why) != STATUS_OK ||
        (is_complete && range_read(session, result.values, &why) != STATUS_OK)) {
        fail(&why);
    } else if (is_complete) {
        result.passes = (uint32_t)range_passes(session);
        link_send(TRACE_EXACT, &result, sizeof(result));
        measured++;
        close_session();
    }
}

static void follow_launch(const struct cupti_driver_call *call)
{
    if (call->site == CUPTI_CALL_ENTER && launch_depth++ == 0) {
        pthread_mutex_lock(&lock);
        if (call->kernel != NULL && is_chosen(call->kernel))
            open_session(call->context, EVENT_KERNEL, link_work_name(call->kernel));
        begin_round();
    } else if (call->site == CUPTI_CALL_EXIT && launch_depth > 0) {
        if (launch_depth == 1 && session != NULL)
            end_round();
        if (--launch_depth == 0)
            pthread_mutex_unlock(&lock);
    }
}

static bool begins(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

void exact_driver_call(const struct cupti_driver_call *call)
{
    bool is_launch = begins(call->function, "cuLaunchKernel") ||
                     begins(call->function, "cuLaunchCooperativeKernel");

    if (call->site == CUPTI_CALL_ENTER && begins(call->function, "cuStreamBeginCapture"))
        captures++;
    else if (call->site == CUPTI_CALL_EXIT && begins(call->function, "cuStreamEndCapture"))
        captures -= captures > 0;
    else if (is_launch && !link_plan()->of_ranges)
        follow_launch(call);
    else if (is_launch && last_context != NULL)
        last_context = call->context;
}

void exact_enter_range(const char *text, uint32_t name)
{
    if (!is_on || !link_plan()->of_ranges)
        return;
    pthread_mutex_lock(&lock);
    if (session == NULL && is_chosen(text))
        open_session(last_context, EVENT_RANGE, name);
    if (session != NULL && name == result.name && captures == 0 && range_depth++ == 0)
        begin_round();
    pthread_mutex_unlock(&lock);
}

void exact_leave_range(uint32_t name)
{
    if (!is_on || !link_plan()->of_ranges)
        return;
    pthread_mutex_lock(&lock);
    if (range_depth > 0 && name == result.name && --range_depth == 0)
        end_round();
    pthread_mutex_unlock(&lock);
}
