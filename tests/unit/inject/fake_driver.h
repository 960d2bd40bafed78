/* Two GPUs on which every metric reads 80, behind a freshly loaded copy of the shim. */
#pragma once

#include "unit.h"

#include "base/clock.h"
#include "inject/fault_slots.h"
#include "sources/nvidia/abi/cuda_abi.h"
#include "sources/nvidia/abi/cupti_abi.h"
#include "sources/nvidia/abi/library.h"
#include "sources/nvidia/abi/nvml_abi.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define TRUTH 80.0
#define SAMPLE_NS (10 * MS)
#define GPU_CLOCK_AHEAD_NS (1234 * SECOND)

static const char *const uuids[] = {"GPU-00000000-0000-0000-0000-000000000000",
                                    "GPU-11111111-1111-1111-1111-111111111111"};

struct nvml_device {
    int index;
};

struct cupti_sampler {
    bool enabled, started;
    int64_t decoded_ns;
};

struct image {
    int64_t first_ns;
    size_t count;
};

static struct nvml_device devices[] = {{0}, {1}};
static struct cupti_sampler *hardware; /* by ordinal; shared with children */
static int visible_gpus;
static struct fault_table *table;
static shim_entry *wrap;

static int succeed(void)
{
    return 0;
}

static int get_handle(unsigned index, struct nvml_device **out)
{
    *out = &devices[index];
    return 0;
}

static int get_uuid(struct nvml_device *device, char *out, unsigned size)
{
    text_copy(out, size, uuids[device->index]);
    return 0;
}

static int get_temperature(struct nvml_device *device, int sensor, unsigned *out)
{
    *out = 40;
    return 0;
}

static int wait_for_event(struct nvml_event_set *set, struct nvml_event *event, unsigned ms)
{
    clock_sleep_ns(ms * MS);
    return NVML_TIMEOUT;
}

static int allocate_sample(char **out)
{
    static char samples[64], *next = samples;

    *out = next++;
    return 0;
}

static int get_metrics(struct nvml_gpm_query *query)
{
    for (unsigned i = 0; i < query->count; i++)
        query->metrics[i].value = TRUTH;
    return 0;
}

static int get_count(int *out)
{
    *out = visible_gpus;
    return 0;
}

static int get_device(int *out, int ordinal)
{
    *out = ordinal;
    return 0;
}

/* CUDA's order is the reverse of NVML's. */
static int get_cuda_uuid(struct cuda_uuid *out, int device)
{
    memset(out, device == 0 ? 0x11 : 0, sizeof(*out));
    return 0;
}

static int enable(struct cupti_enable *block)
{
    block->sampler = &hardware[block->device];
    block->sampler->enabled = true;
    return 0;
}

static int start(struct cupti_sampler_call *block)
{
    block->sampler->started = true;
    block->sampler->decoded_ns = clock_now_ns();
    return 0;
}

static int stop(struct cupti_sampler_call *block)
{
    assert_true(block->sampler->started);
    block->sampler->started = false;
    return 0;
}

static int disable(struct cupti_sampler_call *block)
{
    assert_true(block->sampler->enabled && !block->sampler->started);
    block->sampler->enabled = false;
    return 0;
}

static int decode(struct cupti_decode *block)
{
    struct cupti_sampler *sampler = block->sampler;
    int64_t count = (clock_now_ns() - sampler->decoded_ns) / SAMPLE_NS;

    assert_true(sampler->started);
    *(struct image *)block->image = (struct image){sampler->decoded_ns, (size_t)count};
    sampler->decoded_ns += count * SAMPLE_NS;
    return 0;
}

static int get_image_info(struct cupti_image_info *block)
{
    block->populated = block->completed = ((const struct image *)block->image)->count;
    return 0;
}

static int get_sample_info(struct cupti_sample_info *block)
{
    const struct image *image = (const struct image *)block->image;

    assert_true(block->sampler->enabled && block->sample < image->count);
    block->start_ns = GPU_CLOCK_AHEAD_NS + image->first_ns + block->sample * SAMPLE_NS;
    block->end_ns = block->start_ns + SAMPLE_NS;
    return 0;
}

static int evaluate(struct cupti_evaluate *block)
{
    for (size_t i = 0; i < block->count; i++)
        block->values[i] = TRUTH;
    return 0;
}

static struct {
#define X(symbol, ...) int (*symbol)(__VA_ARGS__);
    NVML_FUNCTIONS(X)
    CUDA_FUNCTIONS(X)
#undef X
#define X(symbol, block, last) int (*symbol)(struct block *);
    CUPTI_FUNCTIONS(X)
#undef X
} driver;

static void bind_fakes(void)
{
#define X(symbol, ...) driver.symbol = wrap(#symbol, succeed);
    NVML_FUNCTIONS(X)
    CUDA_FUNCTIONS(X)
    CUPTI_FUNCTIONS(X)
#undef X
#define FAKE(symbol, function) wrap(#symbol, function)
    FAKE(nvmlDeviceGetHandleByIndex_v2, get_handle);
    FAKE(nvmlDeviceGetUUID, get_uuid);
    FAKE(nvmlDeviceGetTemperature, get_temperature);
    FAKE(nvmlEventSetWait_v2, wait_for_event);
    FAKE(nvmlGpmSampleAlloc, allocate_sample);
    FAKE(nvmlGpmMetricsGet, get_metrics);
    FAKE(cuDeviceGetCount, get_count);
    FAKE(cuDeviceGet, get_device);
    FAKE(cuDeviceGetUuid, get_cuda_uuid);
    FAKE(cuptiPmSamplingEnable, enable);
    FAKE(cuptiPmSamplingStart, start);
    FAKE(cuptiPmSamplingStop, stop);
    FAKE(cuptiPmSamplingDisable, disable);
    FAKE(cuptiPmSamplingDecodeData, decode);
    FAKE(cuptiPmSamplingGetCounterDataInfo, get_image_info);
    FAKE(cuptiPmSamplingCounterDataGetSampleInfo, get_sample_info);
    FAKE(cuptiProfilerHostEvaluateToGpuValues, evaluate);
}

/* A copy of the file has state of its own, as a new worker would. */
static void start_worker(void)
{
    char self[PATH_MAX], path[PATH_MAX + 32];
    struct buffer bytes = {0};
    int copy = memfd_create("shim", 0);

    assert_non_null(realpath("/proc/self/exe", self));
    *strrchr(self, '/') = '\0';
    snprintf(path, sizeof(path), "%s/../sim/libwarpgauge-inject.so", self);
    assert_int_equal(buffer_read_file(&bytes, path, 16 * MIB), 0);
    assert_int_equal(write(copy, bytes.data, bytes.length), bytes.length);
    buffer_free(&bytes);
    snprintf(path, sizeof(path), "/proc/self/fd/%d", copy);
    wrap = dlsym(dlopen(path, RTLD_NOW), SHIM_ENTRY);
    assert_non_null(wrap);
    bind_fakes();
}

static int name_new_file(const char *variable)
{
    char path[32];
    int fd = memfd_create(variable, 0);

    snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
    setenv(variable, path, 1);
    return fd;
}

static int start_machine(void **state)
{
    table = fault_table_map(name_new_file(FAULT_TABLE_VARIABLE), &(struct buffer){0});
    hardware = mmap(NULL, 2 * sizeof(*hardware), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
                    -1, 0);
    visible_gpus = 2;
    start_worker();
    return 0;
}

#define ALL (-1)
#define INJECT(gpu, ...) inject(gpu, #__VA_ARGS__)
#define TEST(name) cmocka_unit_test_setup(name, start_machine)

static void inject(int gpu, const char *text)
{
    struct fault fault;
    struct buffer error = {0};

    if (!fault_parse(text, clock_now_ns(), &fault, &error) ||
        !fault_table_add(table, &fault, gpu == ALL ? NULL : uuids[gpu], &error))
        fail_msg("%s", error.data);
}
