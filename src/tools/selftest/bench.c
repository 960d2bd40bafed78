#include "tools/selftest/bench.h"

#include "base/clock.h"
#include "sources/nvidia/loads/driver.h"

#include <math.h>

#define SCRATCH_BYTES (64 * MIB)
#define SWEPT_BYTES (1024 * MIB)
#define UNMAPPED_ADDRESS 0x1000
#define KERNEL_SECONDS 0.01 /* far below a display's watchdog */
#define MOST_ROUNDS 1e6
#define MOST_REPEATS 256.0
enum {
    SWEPT_BYTES_PER_THREAD = 16,
    KERNELS_PER_STEP = 4,
};

extern const char selftest_basic_ptx[], selftest_tensor_ptx[];

enum status bench_open(struct bench *bench, const char *uuid, struct reason *why)
{
    *bench = (struct bench){.load = &known_loads[LOAD_IDLE]};
    if (load_device_open(&bench->device, uuid, why) != STATUS_OK ||
        !SUCCEEDS(cuMemAlloc_v2, (&bench->scratch, SCRATCH_BYTES)) ||
        !SUCCEEDS(cuMemAllocHost_v2, (&bench->pinned, SCRATCH_BYTES)))
        return why->status;
    return STATUS_OK;
}

enum status bench_choose(struct bench *bench, const struct known_load *load, struct reason *why)
{
    const char *ptx = load->needs_tensor_cores ? selftest_tensor_ptx : selftest_basic_ptx;

    bench->load = load;
    bench->amount = 1;
    if (load->kernel != NULL &&
        load_find_kernel(&bench->device, ptx, load->kernel, &bench->kernel, why) != STATUS_OK)
        return why->status;
    if (load->work != WORK_SWEEP)
        return STATUS_OK;
    if (!(bench->device.facts.dram_peak_bytes_per_s > 0))
        return reason_set(why, STATUS_UNSUPPORTED, "CUDA gives no memory clock or bus width");
    if (bench->swept == 0 && !SUCCEEDS(cuMemAlloc_v2, (&bench->swept, SWEPT_BYTES)))
        return why->status;
    return STATUS_OK;
}

static enum status launch(const struct bench *bench, size_t blocks, uint64_t address,
                          uint32_t rounds, struct reason *why)
{
    return load_launch(bench->kernel, blocks, (void *[]){&address, &rounds}, why);
}

static enum status submit_once(struct bench *bench, struct reason *why)
{
    uint32_t rounds = (uint32_t)bench->amount;

    switch (bench->load->work) {
    case WORK_ONE_BLOCK:
        return launch(bench, 1, bench->scratch, rounds, why);
    case WORK_EVERY_SM:
        return launch(bench, (size_t)bench->device.facts.sm_count * LOAD_BLOCKS_PER_SM,
                      bench->scratch, rounds, why);
    case WORK_SWEEP:
        bench->step.bytes += 2.0F * SWEPT_BYTES;
        return launch(bench, SWEPT_BYTES / SWEPT_BYTES_PER_THREAD / LOAD_BLOCK_THREADS,
                      bench->swept, 1, why);
    case WORK_COPY_IN:
        bench->step.bytes += SCRATCH_BYTES;
        return cuda_check(
            CUDA(cuMemcpyHtoDAsync_v2, (bench->scratch, bench->pinned, SCRATCH_BYTES, NULL)), why);
    case WORK_COPY_OUT:
        bench->step.bytes += SCRATCH_BYTES;
        return cuda_check(
            CUDA(cuMemcpyDtoHAsync_v2, (bench->pinned, bench->scratch, SCRATCH_BYTES, NULL)), why);
    case WORK_BAD_ADDRESS:
        return launch(bench, 1, UNMAPPED_ADDRESS, 1, why);
    case WORK_NONE:
        break;
    }
    return STATUS_OK;
}

static bool run_timed(struct bench *bench, unsigned repeats, double *seconds, struct reason *why)
{
    if (load_timer_start(&bench->device, why) != STATUS_OK)
        return false;
    /* The GPU is idle, so the work starts now. The host may hear of its end much later. */
    bench->step = (struct work_step){.start_ns = clock_wall_ns()};
    for (unsigned i = 0; i < repeats; i++) {
        if (submit_once(bench, why) != STATUS_OK)
            return false;
    }
    return load_timer_stop(&bench->device, seconds, why) == STATUS_OK;
}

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
    bench->amount = load_next_amount(bench->amount, seconds, kernels * KERNEL_SECONDS,
                                     loops ? MOST_ROUNDS : MOST_REPEATS);
    if (load->rests)
        clock_sleep_ns(llround(seconds * 1e9));
    return STATUS_OK;
}
