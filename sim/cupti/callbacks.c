/* The one subscriber of a process. As in the driver, one thread uses CUDA. */
#include "cupti/tracing.h"

#include "base/util.h"

#include <dlfcn.h>
#include <string.h>

struct cupti_subscriber {
    cupti_callback *_Atomic callback;
    void *user;
    atomic_bool wants_contexts, wants_call[TASK_COPY_TO_PEER + 1];
};

static const struct {
    uint32_t id;
    const char *name;
} calls[] = {
    [TASK_KERNEL] = {307, "cuLaunchKernel"},
    [TASK_COPY_TO_GPU] = {277, "cuMemcpyHtoDAsync_v2"},
    [TASK_COPY_TO_HOST] = {279, "cuMemcpyDtoHAsync_v2"},
    [TASK_COPY_TO_PEER] = {319, "cuMemcpyPeerAsync"},
};

static struct cupti_subscriber only;

static void on_context(struct cuda_context *context)
{
    cupti_callback *callback = only.callback;

    if (callback != NULL && only.wants_contexts)
        callback(only.user, CUPTI_DOMAIN_RESOURCE, CUPTI_CONTEXT_CREATED,
                 &(struct cupti_resource){context});
}

static void on_submitted(const struct task *task)
{
    cupti_callback *callback = only.wants_call[task->kind] ? only.callback : NULL;
    struct cupti_driver_call call = {.site = CUPTI_CALL_ENTER,
                                     .function = calls[task->kind].name,
                                     .kernel = task->name,
                                     .context = task->context,
                                     .correlation = task->correlation};

    if (callback != NULL)
        callback(only.user, CUPTI_DOMAIN_DRIVER, calls[task->kind].id, &call);
    ranges_take(task);
    call.site = CUPTI_CALL_EXIT;
    if (callback != NULL)
        callback(only.user, CUPTI_DOMAIN_DRIVER, calls[task->kind].id, &call);
}

bool follow_driver(void)
{
    static const struct observer ours = {on_context, on_submitted, activity_take};
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY);
    void *symbol = driver != NULL ? dlsym(driver, OBSERVE_SYMBOL) : NULL;
    observe_function *observe;

    memcpy(&observe, &symbol, sizeof(observe));
    if (observe != NULL)
        observe(&ours);
    return observe != NULL;
}

int cuptiSubscribe(struct cupti_subscriber **subscriber, cupti_callback *callback, void *user)
{
    REQUIRE(subscriber && callback, CUPTI_INVALID_PARAMETER);
    REQUIRE(follow_driver(), CUPTI_NOT_INITIALIZED);
    REQUIRE(only.callback == NULL, CUPTI_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED);
    only.user = user;
    only.callback = callback;
    *subscriber = &only;
    return CUPTI_OK;
}

int cuptiUnsubscribe(struct cupti_subscriber *subscriber)
{
    REQUIRE(subscriber == &only && only.callback != NULL, CUPTI_INVALID_PARAMETER);
    only.callback = NULL;
    only.wants_contexts = false;
    for (size_t i = 0; i < ARRAY_LEN(calls); i++)
        only.wants_call[i] = false;
    return CUPTI_OK;
}

static size_t find_call(int domain, uint32_t id)
{
    size_t at = 0;

    while (at < ARRAY_LEN(calls) && (domain != CUPTI_DOMAIN_DRIVER || calls[at].id != id))
        at++;
    return at;
}

int cuptiEnableCallback(uint32_t enable, struct cupti_subscriber *subscriber, int domain,
                        uint32_t id)
{
    REQUIRE(subscriber == &only && only.callback != NULL, CUPTI_INVALID_PARAMETER);
    if (domain == CUPTI_DOMAIN_RESOURCE && id == CUPTI_CONTEXT_CREATED) {
        only.wants_contexts = enable != 0;
        return CUPTI_OK;
    }
    REQUIRE(find_call(domain, id) < ARRAY_LEN(calls), CUPTI_INVALID_PARAMETER);
    only.wants_call[find_call(domain, id)] = enable != 0;
    return CUPTI_OK;
}

int cuptiGetCallbackName(int domain, uint32_t id, const char **name)
{
    REQUIRE(name && find_call(domain, id) < ARRAY_LEN(calls), CUPTI_INVALID_PARAMETER);
    *name = calls[find_call(domain, id)].name;
    return CUPTI_OK;
}

int cuptiGetDeviceId(struct cuda_context *context, uint32_t *device)
{
    REQUIRE(context && device, CUPTI_INVALID_PARAMETER);
    *device = observer_device(context);
    return CUPTI_OK;
}
