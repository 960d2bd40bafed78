#include "tools/selftest/bench.h"

#include "base/clock.h"

#include <math.h>

#define SCRATCH_BYTES (64 * MIB)
#define SWEPT_BYTES (1024 * MIB)
#define UNMAPPED_ADDRESS 0x1000
#define KERNEL_SECONDS 0.01 /* far below a display's watchdog */
#define MOST_GROWTH 16.0
#define MOST_ROUNDS 1e6
#define MOST_REPEATS 256.0
enum {
    THREADS_PER_BLOCK = 256,
    BLOCKS_PER_SM = 8,
    SWEPT_BYTES_PER_THREAD = 16,
    KERNELS_PER_STEP = 4,
    BASIC_CAPABILITY = 50, /* the targets in the PTX */
    TENSOR_CAPABILITY = 75,
};

extern const char selftest_basic_ptx[], selftest_tensor_ptx[];

#define SUCCEEDS(symbol, arguments) (cuda_check(CUDA(symbol, arguments), why) == STATUS_OK)

static bool read_facts(int device, struct cuda_device_facts *out, struct reason *why)
{
    int major = 0, minor = 0, memory_khz = 0, bus_bits = 0;

    if (!SUCCEEDS(cuDeviceGetAttribute, (&out->sm_count, CUDA_SM_COUNT, device)) ||
        !SUCCEEDS(cuDeviceGetAttribute, (&major, CUDA_CAPABILITY_MAJOR, device)) ||
        !SUCCEEDS(cuDeviceGetAttribute, (&minor, CUDA_CAPABILITY_MINOR, device)) ||
        !SUCCEEDS(cuDeviceGetAttribute, (&memory_khz, CUDA_MEMORY_KHZ, device)) ||
        !SUCCEEDS(cuDeviceGetAttribute, (&bus_bits, CUDA_MEMORY_BUS_BITS, device)))
        return false;
    out->capability = 10 * major + minor;
    out->dram_peak_bytes_per_s = memory_khz * 1e3 * 2 * bus_bits / 8;
    return true;
}

enum status bench_open(struct bench *bench, const char *uuid, struct reason *why)
{
    int version = 0, ordinal = 0, device = 0;

    *bench = (struct bench){.load = &known_loads[LOAD_IDLE]};
    if (cuda_load(&version, why) != STATUS_OK || !SUCCEEDS(cuInit, (0)) ||
        cuda_find_device(uuid, &ordinal, why) != STATUS_OK ||
        !SUCCEEDS(cuDeviceGet, (&device, ordinal)) || !read_facts(device, &bench->device, why) ||
        cuda_enter_device(device, why) != STATUS_OK ||
        !SUCCEEDS(cuEventCreate, (&bench->step_start, 0)) ||
        !SUCCEEDS(cuEventCreate, (&bench->step_end, 0)) ||
        !SUCCEEDS(cuMemAlloc_v2, (&bench->scratch, SCRATCH_BYTES)) ||
        !SUCCEEDS(cuMemAllocHost_v2, (&bench->pinned, SCRATCH_BYTES)))
        return why->status;
    return STATUS_OK;
}

static enum status find_kernel(struct bench *bench, struct reason *why)
{
    bool tensor = bench->load->needs_tensor_cores;
    int needed = tensor ? TENSOR_CAPABILITY : BASIC_CAPABILITY, have = bench->device.capability;
    struct cuda_module **module = &bench->modules[tensor];

    if (have < needed)
        return reason_set(why, STATUS_UNSUPPORTED,
                          "the load needs compute capability %d.%d, and this GPU has %d.%d",
                          needed / 10, needed % 10, have / 10, have % 10);
    if (*module == NULL &&
        !SUCCEEDS(cuModuleLoadData, (module, tensor ? selftest_tensor_ptx : selftest_basic_ptx)))
        return why->status;
    return cuda_check(CUDA(cuModuleGetFunction, (&bench->kernel, *module, bench->load->kernel)),
                      why);
}

enum status bench_choose(struct bench *bench, const struct known_load *load, struct reason *why)
{
    bench->load = load;
    bench->amount = 1;
    if (load->kernel != NULL && find_kernel(bench, why) != STATUS_OK)
        return why->status;
    if (load->work != WORK_SWEEP)
        return STATUS_OK;
    if (!(bench->device.dram_peak_bytes_per_s > 0))
        return reason_set(why, STATUS_UNSUPPORTED, "CUDA gives no memory clock or bus width");
    if (bench->swept == 0 && !SUCCEEDS(cuMemAlloc_v2, (&bench->swept, SWEPT_BYTES)))
        return why->status;
    return STATUS_OK;
}

static int launch(const struct bench *bench, size_t blocks, uint64_t address, uint32_t rounds)
{
    void *parameters[] = {&address, &rounds};

    return CUDA(cuLaunchKernel, (bench->kernel, (unsigned)blocks, 1, 1, THREADS_PER_BLOCK, 1, 1, 0,
                                 NULL, parameters, NULL));
}

static int submit_once(struct bench *bench)
{
    uint32_t rounds = (uint32_t)bench->amount;

    switch (bench->load->work) {
    case WORK_ONE_BLOCK:
        return launch(bench, 1, bench->scratch, rounds);
    case WORK_EVERY_SM:
        return launch(bench, (size_t)bench->device.sm_count * BLOCKS_PER_SM, bench->scratch,
                      rounds);
    case WORK_SWEEP:
        bench->step.bytes += 2.0F * SWEPT_BYTES;
        return launch(bench, SWEPT_BYTES / SWEPT_BYTES_PER_THREAD / THREADS_PER_BLOCK, bench->swept,
                      1);
    case WORK_COPY_IN:
        bench->step.bytes += SCRATCH_BYTES;
        return CUDA(cuMemcpyHtoDAsync_v2, (bench->scratch, bench->pinned, SCRATCH_BYTES, NULL));
    case WORK_COPY_OUT:
        bench->step.bytes += SCRATCH_BYTES;
        return CUDA(cuMemcpyDtoHAsync_v2, (bench->pinned, bench->scratch, SCRATCH_BYTES, NULL));
    case WORK_BAD_ADDRESS:
        return launch(bench, 1, UNMAPPED_ADDRESS, 1);
    case WORK_NONE:
        break;
    }
    return CUDA_OK;
}

static bool run_timed(struct bench *bench, unsigned repeats, double *seconds, struct reason *why)
{
    float milliseconds = 0;

    if (!SUCCEEDS(cuEventRecord, (bench->step_start, NULL)))
        return false;
    /* The GPU is idle, so the work starts now. The host may hear of its end much later. */
    bench->step = (struct work_step){.start_ns = clock_wall_ns()};
    for (unsigned i = 0; i < repeats; i++) {
        if (cuda_check(submit_once(bench), why) != STATUS_OK)
            return false;
    }
    if (!SUCCEEDS(cuEventRecord, (bench->step_end, NULL)) ||
        !SUCCEEDS(cuEventSynchronize, (bench->step_end)) ||
        !SUCCEEDS(cuEventElapsedTime, (&milliseconds, bench->step_start, bench->step_end)))
        return false;
    *seconds = milliseconds / 1e3;
    return true;
}

/* Steps start tiny and grow to their length, so that no GPU is too slow for them. */
enum status bench_step(struct bench *bench, struct reason *why)
{
    const struct known_load *load = bench->load;
    bool loops = load->work == WORK_ONE_BLOCK || load->work == WORK_EVERY_SM;
    unsigned kernels = load->rests ? 1 : KERNELS_PER_STEP;
    double seconds = 0;

    if (!run_timed(bench, loops ? kernels : (unsigned)bench->amount, &seconds, why))
        return why->status;
    bench->step.busy_seconds = (float)seconds;
    bench->log.steps[bench->log.count++ % WORK_LOG_STEPS] = bench->step;
    double growth = fmin(kernels * KERNEL_SECONDS / fmax(seconds, 1e-6), MOST_GROWTH);
    bench->amount =
        fmax(fmin(round(bench->amount * growth), loops ? MOST_ROUNDS : MOST_REPEATS), 1);
    if (load->rests)
        clock_sleep_ns(llround(seconds * 1e9));
    return STATUS_OK;
}
