#include "failures.h"

#include "base/clock.h"
#include "gpus.h"
#include "match.h"
#include "samplers.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>

#define POLL_NS (5 * MS)

static const int codes[FAULT_KIND_COUNT][LIBRARY_COUNT] = {
    [FAULT_BUSY] = {NVML_IN_USE, CUDA_UNKNOWN, CUPTI_HARDWARE_BUSY},
    [FAULT_DENIED] = {NVML_NO_PERMISSION, CUDA_NOT_PERMITTED, CUPTI_INSUFFICIENT_PRIVILEGES},
    [FAULT_LOST] = {NVML_GPU_IS_LOST, CUDA_UNKNOWN, CUPTI_UNKNOWN},
    [FAULT_NO_DRIVER] = {NVML_DRIVER_NOT_LOADED, CUDA_NO_DEVICE, CUPTI_UNKNOWN},
    [FAULT_MISMATCH] = {NVML_LIB_RM_VERSION_MISMATCH, CUDA_SYSTEM_DRIVER_MISMATCH, CUPTI_UNKNOWN},
};

static atomic_int lock_holders[LIBRARY_COUNT];
static _Atomic int64_t initialised_ns = NEVER;

void failures_wait_for_lock(const struct call *call)
{
    while (lock_holders[symbol_library(call->symbol)] > 0)
        clock_sleep_ns(POLL_NS);
}

/* A hung process is likely to be killed, which is not safe while it samples. */
static void hang(const struct call *call, const struct fault_entry *entry)
{
    atomic_int *holders = &lock_holders[symbol_library(call->symbol)];

    *holders += entry->fault.lock;
    samplers_close(entry->fault.lock ? NULL : call->gpu);
    while (!match_has_ended(entry))
        clock_sleep_ns(POLL_NS);
    *holders -= entry->fault.lock;
}

/* The lock is not fair, so one thread's run of calls can keep the others waiting throughout. */
static void dawdle(const struct call *call, const struct fault_entry *entry)
{
    static pthread_mutex_t locks[LIBRARY_COUNT] = {
        PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
    pthread_mutex_t *lock = &locks[symbol_library(call->symbol)];

    if (entry->fault.lock)
        pthread_mutex_lock(lock);
    int64_t end_ns = clock_now_ns() + entry->fault.delay_ns;
    while (clock_now_ns() < end_ns && !match_has_ended(entry))
        clock_sleep_ns(min_i64(end_ns - clock_now_ns(), 10 * POLL_NS));
    if (entry->fault.lock)
        pthread_mutex_unlock(lock);
}

static int crash(void)
{
    samplers_close_for_good();
    raise(SIGSEGV);
    return NVML_UNKNOWN;
}

static bool needs_driver(const struct call *call)
{
    if (symbol_library(call->symbol) == LIBRARY_CUPTI)
        return call->names_gpu;
    return call->symbol != SYMBOL_cuDriverGetVersion;
}

static bool needs_gpu(const struct call *call)
{
    if (symbol_library(call->symbol) == LIBRARY_CUPTI)
        return call->gpu != NULL;
    return call->symbol == SYMBOL_nvmlEventSetWait_v2 ||
           symbol_parameter(call->symbol, "struct nvml_device *") >= 0 ||
           symbol_parameter(call->symbol, "struct nvml_device **") >= 0;
}

static bool breaks_hardware(const struct call *call, const struct fault_entry *entry)
{
    const struct fault *fault = &entry->fault;

    if (fault->kind == FAULT_LOST)
        return needs_gpu(call) && match_is_active(entry);
    if ((fault->kind != FAULT_NO_DRIVER && fault->kind != FAULT_MISMATCH) || !needs_driver(call))
        return false;
    bool outlived_driver = initialised_ns < fault->begin_ns && fault->begin_ns <= clock_now_ns();
    return outlived_driver || match_is_active(entry);
}

int failures_of_hardware(const struct call *call)
{
    struct fault_entry entry;

    for (size_t cursor = 0; match_next(call, &cursor, &entry);) {
        if (breaks_hardware(call, &entry) && match_fire(&entry))
            return codes[entry.fault.kind][symbol_library(call->symbol)];
    }
    return 0;
}

static bool stops_call(const struct fault *fault, enum symbol symbol)
{
    bool claims_counters = fault->call[0] != '\0' || symbol == SYMBOL_cuptiPmSamplingSetConfig ||
                           symbol == SYMBOL_cuptiPmSamplingGetCounterAvailability;

    switch (fault->kind) {
    case FAULT_BUSY:
        return claims_counters;
    case FAULT_DENIED:
        return claims_counters || symbol == SYMBOL_cuptiPmSamplingEnable;
    default:
        return fault->kind == FAULT_ERROR || fault->kind == FAULT_HANG ||
               fault->kind == FAULT_CRASH || fault->kind == FAULT_SLOW;
    }
}

int failures_inject(const struct call *call)
{
    struct fault_entry entry;

    for (size_t cursor = 0; match_next(call, &cursor, &entry);) {
        const struct fault *fault = &entry.fault;

        if (!stops_call(fault, call->symbol) || !match_is_active(&entry) || !match_fire(&entry))
            continue;
        if (fault->kind == FAULT_CRASH)
            return crash();
        if (fault->kind == FAULT_ERROR)
            return fault->code;
        if (fault->kind == FAULT_HANG)
            hang(call, &entry);
        else if (fault->kind == FAULT_SLOW)
            dawdle(call, &entry);
        else
            return codes[fault->kind][symbol_library(call->symbol)];
    }
    return failures_of_hardware(call);
}

/* The real library has applied CUDA_VISIBLE_DEVICES, in whichever of its forms. */
static bool cuda_sees_lost_gpu(const struct call *init)
{
    struct call call = *init;
    int count = 0;

    if (REAL(cuDeviceGetCount, {&count}) != CUDA_OK)
        return false;
    for (int ordinal = 0; ordinal < count; ordinal++) {
        call.gpu = gpu_of_ordinal(ordinal);
        if (match_fire_kind(&call, FAULT_LOST))
            return true;
    }
    return false;
}

int failures_after_success(const struct call *call)
{
    int64_t never = NEVER;

    if (call->symbol == SYMBOL_cuInit && cuda_sees_lost_gpu(call))
        return CUDA_UNKNOWN;
    if (call->symbol == SYMBOL_cuInit || call->symbol == SYMBOL_nvmlInit_v2)
        atomic_compare_exchange_strong(&initialised_ns, &never, clock_now_ns());
    return 0;
}
