#include "sources/nvidia/loads/driver.h"

#include "base/clock.h"

#include <math.h>
#include <string.h>

#define MOST_GROWTH 16.0
#define TARGET_DIRECTIVE ".target sm_"

struct loaded_module {
    struct loaded_module *next;
    const char *ptx;
    struct cuda_module *module;
};

static bool read_facts(int device, struct cuda_device_facts *out, struct reason *why)
{
    int major = 0, minor = 0, memory_khz = 0, bus_bits = 0, sm_khz = 0, l2_bytes = 0;
    int integrated = 0;

    if (!SUCCEEDS(cuDeviceGetAttribute, (&out->sm_count, CUDA_SM_COUNT, device)) ||
        !SUCCEEDS(cuDeviceGetAttribute, (&major, CUDA_CAPABILITY_MAJOR, device)) ||
        !SUCCEEDS(cuDeviceGetAttribute, (&minor, CUDA_CAPABILITY_MINOR, device)) ||
        !SUCCEEDS(cuDeviceGetAttribute, (&memory_khz, CUDA_MEMORY_KHZ, device)) ||
        !SUCCEEDS(cuDeviceGetAttribute, (&bus_bits, CUDA_MEMORY_BUS_BITS, device)) ||
        !SUCCEEDS(cuDeviceGetAttribute, (&sm_khz, CUDA_SM_KHZ, device)) ||
        !SUCCEEDS(cuDeviceGetAttribute, (&l2_bytes, CUDA_L2_BYTES, device)) ||
        !SUCCEEDS(cuDeviceGetAttribute, (&integrated, CUDA_INTEGRATED, device)))
        return false;
    out->capability = 10 * major + minor;
    out->dram_peak_bytes_per_s = memory_khz * 1e3 * 2 * bus_bits / 8;
    out->sm_peak_hz = sm_khz * 1e3;
    out->l2_bytes = (uint64_t)l2_bytes;
    out->shares_host_memory = integrated != 0;
    return true;
}

enum status load_device_open(struct load_device *device, const char *uuid, struct reason *why)
{
    int version = 0, ordinal = 0;

    *device = (struct load_device){0};
    if (cuda_load(&version, why) != STATUS_OK || !SUCCEEDS(cuInit, (0)) ||
        cuda_find_device(uuid, &ordinal, why) != STATUS_OK ||
        !SUCCEEDS(cuDeviceGet, (&device->handle, ordinal)) ||
        !read_facts(device->handle, &device->facts, why) ||
        cuda_enter_device(device->handle, &device->context, why) != STATUS_OK ||
        !SUCCEEDS(cuEventCreate, (&device->start, 0)) ||
        !SUCCEEDS(cuEventCreate, (&device->end, 0)))
        return why->status;
    return STATUS_OK;
}

enum status load_device_enter(const struct load_device *device, struct reason *why)
{
    return cuda_check(CUDA(cuCtxSetCurrent, (device->context)), why);
}

void load_device_close(struct load_device *device)
{
    while (device->modules != NULL) {
        struct loaded_module *next = device->modules->next;
        free(device->modules);
        device->modules = next;
    }
    if (device->context != NULL)
        CUDA(cuDevicePrimaryCtxRelease_v2, (device->handle));
    device->context = NULL;
}

int ptx_capability(const char *ptx)
{
    return (int)strtol(strstr(ptx, TARGET_DIRECTIVE) + strlen(TARGET_DIRECTIVE), NULL, 10);
}

static enum status compile(struct load_device *device, const char *ptx, struct reason *why)
{
    int needed = ptx_capability(ptx), have = device->facts.capability;
    struct loaded_module loaded = {device->modules, ptx, NULL};

    if (have < needed)
        return reason_set(why, STATUS_UNSUPPORTED,
                          "the load needs compute capability %d.%d, and this GPU has %d.%d",
                          needed / 10, needed % 10, have / 10, have % 10);
    int result = CUDA(cuModuleLoadData, (&loaded.module, ptx));
    if (result == CUDA_UNSUPPORTED_PTX_VERSION)
        return reason_set(why, STATUS_UNSUPPORTED, "the driver is too old to compile the load");
    if (cuda_check(result, why) != STATUS_OK)
        return why->status;
    device->modules = xcalloc(1, sizeof(loaded));
    *device->modules = loaded;
    return STATUS_OK;
}

enum status load_find_kernel(struct load_device *device, const char *ptx, const char *name,
                             struct cuda_kernel **kernel, struct reason *why)
{
    const struct loaded_module *loaded = device->modules;

    while (loaded != NULL && loaded->ptx != ptx)
        loaded = loaded->next;
    if (loaded == NULL && compile(device, ptx, why) == STATUS_OK)
        loaded = device->modules;
    if (loaded == NULL)
        return why->status;
    return cuda_check(CUDA(cuModuleGetFunction, (kernel, loaded->module, name)), why);
}

enum status load_launch(struct cuda_kernel *kernel, size_t blocks, void **parameters,
                        struct reason *why)
{
    return cuda_check(CUDA(cuLaunchKernel, (kernel, (unsigned)blocks, 1, 1, LOAD_BLOCK_THREADS, 1,
                                            1, 0, NULL, parameters, NULL)),
                      why);
}

enum status load_timer_start(const struct load_device *device, struct reason *why)
{
    return cuda_check(CUDA(cuEventRecord, (device->start, NULL)), why);
}

enum status load_timer_stop(const struct load_device *device, double *seconds, struct reason *why)
{
    float milliseconds = 0;

    if (!SUCCEEDS(cuEventRecord, (device->end, NULL)) ||
        !SUCCEEDS(cuEventSynchronize, (device->end)) ||
        !SUCCEEDS(cuEventElapsedTime, (&milliseconds, device->start, device->end)))
        return why->status;
    *seconds = fmax(milliseconds / 1e3, 1e-6);
    return STATUS_OK;
}

double load_next_amount(double amount, double took_seconds, double wanted_seconds, double most)
{
    return fmax(fmin(round(amount * fmin(wanted_seconds / took_seconds, MOST_GROWTH)), most), 1);
}

bool load_report_progress(const struct load_device *device, double done)
{
    return device->progress.report != NULL &&
           device->progress.report(device->progress.context, fmin(done, 1));
}

double load_time_done(int64_t start_ns, int64_t duration_ns)
{
    return duration_ns > 0 ? (double)(clock_now_ns() - start_ns) / (double)duration_ns : 1;
}
