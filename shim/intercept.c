#include "intercept.h"

#include "events.h"
#include "failures.h"
#include "gpm.h"
#include "gpus.h"
#include "match.h"
#include "placeholders.h"
#include "pm_samples.h"
#include "samplers.h"

#include <string.h>

static _Thread_local const struct gpu *last_touched;

static bool is_initialisation(enum symbol symbol)
{
    static const char *const prefixes[] = {
        "nvmlInit", "nvmlSystem",       "nvmlDeviceGetCount",     "cuInit",
        "cuDriver", "cuDeviceGetCount", "cuptiProfilerInitialize"};

    for (size_t i = 0; i < ARRAY_LEN(prefixes); i++) {
        if (strncmp(symbol_name(symbol), prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    }
    return false;
}

/* These reach the real library even when they are to fail, so that nothing is left open. */
static bool releases(enum symbol symbol)
{
    return symbol == SYMBOL_cuptiPmSamplingStop || symbol == SYMBOL_cuptiPmSamplingDisable ||
           symbol == SYMBOL_cuptiProfilerHostDeinitialize || symbol == SYMBOL_nvmlEventSetFree ||
           symbol == SYMBOL_nvmlGpmSampleFree;
}

static const struct gpu *named_gpu(const struct call *call)
{
    const void *block = call->arguments[0].pointer;

    switch (call->symbol) {
    case SYMBOL_cuDeviceGet:
        return gpu_of_ordinal((int)call->arguments[1].word);
    case SYMBOL_cuDeviceGetUuid:
        return gpu_of_device((int)call->arguments[1].word);
    case SYMBOL_cuptiDeviceGetChipName:
        return gpu_of_ordinal((int)((const struct cupti_chip_name *)block)->device);
    case SYMBOL_cuptiPmSamplingGetCounterAvailability:
        return gpu_of_ordinal((int)((const struct cupti_availability *)block)->device);
    case SYMBOL_cuptiPmSamplingEnable:
        return gpu_of_ordinal((int)((const struct cupti_enable *)block)->device);
    case SYMBOL_nvmlEventSetWait_v2:
    case SYMBOL_nvmlEventSetFree:
        return events_gpu(block);
    case SYMBOL_nvmlGpmSampleFree:
    case SYMBOL_nvmlGpmMetricsGet:
        return gpm_gpu(call);
    default:
        if (symbol_library(call->symbol) == LIBRARY_CUPTI)
            return samplers_gpu(call);
        return gpu_of_handle(call_argument(call, "struct nvml_device *"));
    }
}

static void attribute(struct call *call, const struct gpu *named)
{
    if (named != NULL)
        last_touched = named;
    call->names_gpu = named != NULL;
    call->gpu = is_initialisation(call->symbol) ? NULL : last_touched;
    call->session_ns = symbol_library(call->symbol) == LIBRARY_CUPTI ? samplers_session_ns(call)
                                                                     : gpm_session_ns(call);
}

static int forward(const struct call *call)
{
    if (symbol_library(call->symbol) == LIBRARY_CUPTI)
        return samplers_forward(call, pm_samples_forward);
    if (call->symbol == SYMBOL_nvmlEventSetWait_v2)
        return events_wait(call);

    /* Before the address is free for another thread to be given. */
    events_forget(call);
    gpm_forget(call);
    int result = symbol_forward(call->symbol, call->arguments);
    if (result != NVML_OK)
        return result;
    if (call->symbol == SYMBOL_nvmlDeviceGetMigDeviceHandleByIndex)
        gpu_adopt_handle(call->gpu, *(struct nvml_device **)call->arguments[2].pointer);
    events_observe(call);
    gpm_observe(call);
    placeholders_apply(call);
    return failures_after_success(call);
}

/* Only the answer tells which GPU such a call was for. */
static int look_up_handle(struct call *call, struct nvml_device **handle)
{
    int result = symbol_forward(call->symbol, call->arguments);

    last_touched = NULL;
    attribute(call, result == NVML_OK ? gpu_of_handle(*handle) : NULL);
    int failure = failures_inject(call);
    return failure != 0 ? failure : result;
}

static int release(const struct call *call)
{
    int result = forward(call);
    int failure = failures_inject(call);

    if (failure != 0)
        return failure;
    if (call->symbol == SYMBOL_cuptiPmSamplingDisable && result == CUPTI_OK)
        samplers_forget(call);
    return result;
}

int intercept(struct call *call)
{
    struct nvml_device **handle = call_argument(call, "struct nvml_device **");

    if (symbol_library(call->symbol) == LIBRARY_CUPTI && call->arguments[0].pointer == NULL)
        return symbol_forward(call->symbol, call->arguments);
    failures_wait_for_lock(call);
    if (handle != NULL && call->symbol != SYMBOL_nvmlDeviceGetMigDeviceHandleByIndex)
        return look_up_handle(call, handle);
    attribute(call, named_gpu(call));
    if (releases(call->symbol))
        return release(call);
    int failure = failures_inject(call);
    return failure != 0 ? failure : forward(call);
}
