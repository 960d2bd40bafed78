#include "analysis/signals.h"

/* Far above a link's chatter, and below a copy from pageable memory over PCIe 3. */
#define COPY_BYTES_PER_S 2e9
/* Memory traffic with no kernel to cause it is a copy inside the GPU. */
#define COPY_DRAM 0.1
#define NO_KERNEL 0.02
/* An idle H200 reads up to 0.11 in single samples. */
#define GRAPHICS_NOISE 0.15

const char *signal_name(enum signal signal)
{
    static const char *const names[SIGNAL_COUNT] = {
        [SIGNAL_GRAPHICS] = "graphics",   [SIGNAL_SM] = "sm",
        [SIGNAL_OCCUPANCY] = "occupancy", [SIGNAL_TENSOR] = "tensor",
        [SIGNAL_DRAM] = "dram",           [SIGNAL_FP64] = "fp64",
        [SIGNAL_FP32] = "fp32",           [SIGNAL_FP16] = "fp16",
        [SIGNAL_PCIE] = "pcie",           [SIGNAL_NVLINK] = "nvlink",
        [SIGNAL_SM_CLOCK] = "sm_clock",   [SIGNAL_COPYING] = "copying",
    };

    return names[signal];
}

double signals_copying(const double values[SIGNAL_COUNT])
{
    double graphics = values[SIGNAL_GRAPHICS];

    if (isnan(graphics) || isnan(values[SIGNAL_PCIE]))
        return NAN;

    bool moving = values[SIGNAL_PCIE] >= COPY_BYTES_PER_S ||
                  values[SIGNAL_NVLINK] >= COPY_BYTES_PER_S ||
                  (graphics < NO_KERNEL && values[SIGNAL_DRAM] >= COPY_DRAM);
    return moving && graphics < 1 ? 1 - graphics : 0;
}

bool signals_show_kernel(const double values[SIGNAL_COUNT])
{
    if (isnan(values[SIGNAL_SM]))
        return values[SIGNAL_GRAPHICS] > GRAPHICS_NOISE;
    return values[SIGNAL_SM] > 0;
}
