#include "cuda/work.h"

#include "cuda/devices.h"

#include <math.h>
#include <string.h>

#define PCIE_PAYLOAD_BYTES_PER_S 50e9

struct cuda_kernel *work_find_kernel(const char *name)
{
    static struct cuda_kernel kernels[] = {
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

struct phase work_of_kernel(const struct gpu *gpu, const struct cuda_kernel *kernel,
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
    double header_bytes_per_256 = direction == Q_PCIE_RX ? 12 : 16;
    struct phase work = {
        whole_ns((double)bytes / PCIE_PAYLOAD_BYTES_PER_S),
        {{[Q_UTIL] = 100, [Q_DRAM] = PCIE_PAYLOAD_BYTES_PER_S / dram_peak_bytes_per_s(gpu)}}};

    work.level.of[direction] = PCIE_PAYLOAD_BYTES_PER_S * (1 + header_bytes_per_256 / 256);
    return work;
}
