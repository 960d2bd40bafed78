#include "cuda/work.h"

#include "base/clock.h"
#include "cuda/devices.h"

#include <math.h>
#include <string.h>

#define PCIE_5_X16_BYTES_PER_S 50e9 /* of payload */
#define NVLINK_BYTES_PER_S 20.5e9
#define SWEEP_EFFICIENCY 0.88
#define TENSOR_EFFICIENCY 0.6
#define SCALAR_OPS_PER_CYCLE 32.0
enum {
    POWER_CAP_EVENT = 0x4,
    OVERHEATING_EVENTS = 0x68,
};

const struct plain_kernel *work_find_kernel(const char *name)
{
    static const struct plain_kernel kernels[] = {
        {"fp32_chains", Q_FP32, 0.95, 134, 0},    {"fp64_chains", Q_FP64, 0.99, 258, 0},
        {"tensor_chains", Q_TENSOR, 0.6, 400, 0}, {"add_in_place", Q_DRAM, 0.87, 0, 16},
        {"write_word", Q_DRAM, 0.01, 0, 4},
    };

    for (size_t i = 0; i < ARRAY_LEN(kernels); i++) {
        if (strcmp(kernels[i].name, name) == 0)
            return &kernels[i];
    }
    return NULL;
}

static double dram_peak_bytes_per_s(const struct gpu *gpu)
{
    return gpu_profile(gpu)->memory_mhz * 1e6 * chip_facts(gpu)->memory_bus_bits / 4;
}

static int64_t whole_ns(double seconds)
{
    return max_i64(llround(seconds * 1e9), 1);
}

struct phase work_of_kernel(const struct gpu *gpu, const struct plain_kernel *kernel,
                            const struct launch *launch)
{
    const struct profile *profile = gpu_profile(gpu);
    double blocks_per_sm = (double)launch->blocks / profile->sm_count;
    double sms = fmin(blocks_per_sm, 1);
    double warps_per_sm = blocks_per_sm * ceil(launch->threads_per_block / 32.0);
    double cycles = ceil(blocks_per_sm) * launch->rounds * kernel->cycles_per_round;
    double read_and_written =
        2.0 * launch->blocks * launch->threads_per_block * (double)kernel->bytes_per_thread;
    struct phase work = {
        whole_ns(cycles / (profile->sm_mhz * 1e6) +
                 read_and_written / (dram_peak_bytes_per_s(gpu) * kernel->efficiency * sms)),
        {{[Q_UTIL] = 100,
          [Q_GRAPHICS] = 0.999,
          [Q_SM] = 0.995 * sms,
          [Q_OCCUPANCY] = 0.95 * fmin(warps_per_sm / profile->warps_per_sm, 1)}}};

    work.level.of[kernel->unit] = kernel->efficiency * sms;
    work.level.of[Q_HMMA] = work.level.of[Q_TENSOR];
    return work;
}

struct phase work_of_copy(const struct gpu *gpu, enum quantity direction, size_t bytes)
{
    double rate = ldexp(PCIE_5_X16_BYTES_PER_S * gpu_pcie_width(gpu) / PCIE_LANES,
                        (int)gpu_pcie_generation(gpu) - 5);
    double header_bytes_per_256 = direction == Q_PCIE_RX ? 12 : 16;
    struct phase work = {whole_ns((double)bytes / rate),
                         {{[Q_UTIL] = 100, [Q_DRAM] = rate / dram_peak_bytes_per_s(gpu)}}};

    work.level.of[direction] = rate * (1 + header_bytes_per_256 / 256);
    return work;
}

struct phase work_of_peer_copy(const struct gpu *gpu, const struct gpu *peer,
                               enum quantity direction, size_t bytes)
{
    double rate = NVLINK_BYTES_PER_S * fmax(shared_nvlinks(gpu, peer), 1);
    struct phase work = {whole_ns((double)bytes / rate),
                         {{[Q_UTIL] = 100, [Q_DRAM] = rate / dram_peak_bytes_per_s(gpu)}}};

    work.level.of[direction] = rate;
    return work;
}

static struct phase work_of_every_sm(double seconds, double occupancy)
{
    return (struct phase){
        whole_ns(seconds),
        {{[Q_UTIL] = 100, [Q_GRAPHICS] = 0.999, [Q_SM] = 0.995, [Q_OCCUPANCY] = occupancy}}};
}

struct phase work_of_sweep(const struct gpu *gpu, double read_and_written)
{
    double efficiency = SWEEP_EFFICIENCY * (1 - gpu->defects.speed_lost);
    struct phase work =
        work_of_every_sm(read_and_written / (dram_peak_bytes_per_s(gpu) * efficiency), 0.6);

    work.level.of[Q_DRAM] = efficiency;
    return work;
}

/* The clock falls until the power that the work needs is within the limit. */
static void set_strain(const struct gpu *gpu, double needed_w, int64_t loaded_ns, double *of)
{
    of[Q_POWER_W] = fmin(needed_w, gpu->power_limit_w);
    of[Q_TEMPERATURE_C] = round(50 + 20 * fmin(to_seconds(loaded_ns) / 2, 1));
    of[Q_CLOCK_LOST] = 1 - cbrt(of[Q_POWER_W] / needed_w);
    of[Q_POWER_CAPPED] = needed_w > gpu->power_limit_w;
    of[Q_CLOCK_EVENTS] = POWER_CAP_EVENT * of[Q_POWER_CAPPED];
    if (gpu->defects.runs_hot && loaded_ns >= SUSTAINED_NS) {
        of[Q_POWER_W] *= 0.6;
        of[Q_TEMPERATURE_C] = 90;
        of[Q_CLOCK_LOST] = 1 - (1 - of[Q_CLOCK_LOST]) / 2;
        of[Q_POWER_CAPPED] = 0;
        of[Q_OVERHEATED] = 1;
        of[Q_CLOCK_EVENTS] = OVERHEATING_EVENTS;
    }
}

struct phase work_of_pipe(const struct gpu *gpu, enum pipe pipe, double ops_per_sm,
                          int64_t loaded_ns)
{
    static const struct {
        enum quantity unit;
        double tensor_rate; /* beside FP16's */
    } pipes[PIPE_COUNT] = {
        [PIPE_FP64] = {Q_FP64, 0},           [PIPE_FP32] = {Q_FP32, 0},
        [PIPE_INTEGER] = {Q_INTEGER, 0},     [PIPE_TENSOR_FP16] = {Q_HMMA, 1},
        [PIPE_TENSOR_BF16] = {Q_HMMA, 1},    [PIPE_TENSOR_TF32] = {Q_HMMA, 0.5},
        [PIPE_TENSOR_INT8] = {Q_IMMA, 2},    [PIPE_TENSOR_FP8] = {Q_HMMA, 1},
        [PIPE_TENSOR_FP64] = {Q_DMMA, 0.06},
    };
    const struct profile *profile = gpu_profile(gpu);
    bool is_tensor = pipes[pipe].tensor_rate > 0;
    double ops_per_cycle = is_tensor ? pipes[pipe].tensor_rate * TENSOR_EFFICIENCY *
                                           chip_facts(gpu)->tensor_ops_per_cycle
                                     : SCALAR_OPS_PER_CYCLE;
    struct phase work = work_of_every_sm(0, 0.25);
    double *of = work.level.of;

    of[pipes[pipe].unit] = TENSOR_EFFICIENCY;
    of[Q_TENSOR] = is_tensor ? TENSOR_EFFICIENCY : 0;
    set_strain(gpu, profile->limit_w * (is_tensor ? 1.6 : 0.75), loaded_ns, of);
    double hz = profile->sm_mhz * 1e6 * (1 - of[Q_CLOCK_LOST]) * (1 - gpu->defects.speed_lost);
    work.duration_ns = whole_ns(ops_per_sm / ops_per_cycle / hz);
    return work;
}
