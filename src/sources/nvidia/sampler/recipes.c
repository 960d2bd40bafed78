#include "sources/nvidia/sampler/recipes.h"

#include "base/clock.h"
#include "model/fields/field.h"
#include "sources/nvidia/abi/nvml_abi.h"

#include <string.h>

#define PEAK ".avg.pct_of_peak_sustained_elapsed"
#define TRIAGE "TPC.TriageCompute."
#define PERCENT 0.01

enum {
    ALL = 0xff,
    BLACKWELL = FAMILY_GB10X | FAMILY_GB20X | FAMILY_NEWER,
    /* Chips whose FMA pipe runs FP16 too, which must be taken out of FP32. */
    SHARED_FMA = FAMILY_GA10X | FAMILY_ADA | FAMILY_HOPPER | BLACKWELL,
};

/* clang-format off */
static const struct recipe recipes[] = {
    {FIELD_GRAPHICS, ALL, {{"gr__cycles_active" PEAK, PERCENT}}},
    {FIELD_SM, ALL, {{"sm__cycles_active" PEAK, PERCENT}}},
    {FIELD_OCCUPANCY, ALL, {{"sm__warps_active_realtime" PEAK, PERCENT}}},

    {FIELD_TENSOR, FAMILY_ADA, {{"sm__pipe_tensor_cycles_active_realtime_v2" PEAK, PERCENT}}},
    {FIELD_TENSOR, ALL & ~FAMILY_TURING, {{"sm__pipe_tensor_cycles_active_realtime" PEAK, PERCENT}}},

    {FIELD_DRAM, ALL & ~FAMILY_TURING,
     {{"dram__read_throughput" PEAK, PERCENT}, {"dram__write_throughput" PEAK, PERCENT}}},
    {FIELD_DRAM, ALL,
     {{"dramc__read_throughput" PEAK, PERCENT}, {"dramc__write_throughput" PEAK, PERCENT}}},

    {FIELD_FP64, FAMILY_HOPPER | BLACKWELL,
     {{TRIAGE "sm__pipe_fp64_cycles_active_realtime" PEAK, PERCENT}}},
    {FIELD_FP64, FAMILY_GA100, {{"sm__pipe_fp64_cycles_active" PEAK, PERCENT}}},
    {FIELD_FP64, ALL & ~(FAMILY_GA100 | FAMILY_HOPPER), {{"sm__inst_executed_pipe_fp64" PEAK, PERCENT}}},

    {FIELD_FP32, FAMILY_TURING | FAMILY_GA100, {{"sm__inst_executed_pipe_fma_realtime" PEAK, PERCENT}}},
    {FIELD_FP32, FAMILY_HOPPER,
     {{TRIAGE "sm__inst_executed_pipe_fma_realtime" PEAK, PERCENT},
      {"sm__inst_executed_pipe_fma_type_fp16" PEAK, -PERCENT}}},
    {FIELD_FP32, SHARED_FMA & ~FAMILY_HOPPER,
     {{"sm__inst_executed_pipe_fmaheavy_realtime" PEAK, PERCENT / 2},
      {"sm__inst_executed_pipe_fmalite_realtime" PEAK, PERCENT / 2},
      {"sm__inst_executed_pipe_fma_type_fp16" PEAK, -PERCENT}}},

    {FIELD_FP16, FAMILY_TURING, {{"sm__inst_executed_pipe_fp16" PEAK, PERCENT}}},
    {FIELD_FP16, SHARED_FMA, {{"sm__inst_executed_pipe_fma_type_fp16" PEAK, PERCENT}}},

    /* The counters take the host's side: what the GPU sends is a write. */
    {FIELD_PCIE_TX, ALL, {{"pcie__write_bytes.sum", 1}}},
    {FIELD_PCIE_TX, BLACKWELL, {{"PCI.TriageCompute.pcie__write_bytes.sum", 1}}},
    {FIELD_PCIE_RX, ALL, {{"pcie__read_bytes.sum", 1}}},
    {FIELD_PCIE_RX, BLACKWELL, {{"PCI.TriageCompute.pcie__read_bytes.sum", 1}}},
    {FIELD_NVLINK_TX, ALL & ~FAMILY_ADA, {{"nvltx__bytes.sum", 1}}},
    {FIELD_NVLINK_RX, ALL & ~FAMILY_ADA, {{"nvlrx__bytes.sum", 1}}},

    {FIELD_IMMA, FAMILY_HOPPER, {{TRIAGE "sm__pipe_tensor_op_imma_cycles_active_realtime" PEAK, PERCENT}}},
    {FIELD_IMMA, BLACKWELL, {{TRIAGE "sm__pipe_tensor_subpipe_imma_cycles_active_realtime" PEAK, PERCENT}}},
    {FIELD_IMMA, BLACKWELL, {{"sm__pipe_tensor_subpipe_imma_cycles_active_realtime" PEAK, PERCENT}}},
    {FIELD_HMMA, FAMILY_HOPPER, {{TRIAGE "sm__pipe_tensor_op_hmma_cycles_active_realtime" PEAK, PERCENT}}},
    {FIELD_HMMA, BLACKWELL, {{TRIAGE "sm__pipe_tensor_subpipe_hmma_cycles_active_realtime" PEAK, PERCENT}}},
    {FIELD_HMMA, BLACKWELL, {{"sm__pipe_tensor_subpipe_hmma_cycles_active_realtime" PEAK, PERCENT}}},
    {FIELD_DFMA, FAMILY_HOPPER,
     {{"SM_C.TriageCompute.smsp__pipe_tensor_op_dmma_cycles_active" PEAK, PERCENT}}},
    {FIELD_DFMA, BLACKWELL,
     {{"SM_C.TriageCompute.smsp__pipe_tensor_subpipe_dmma_cycles_active" PEAK, PERCENT}}},
};
/* clang-format on */

enum family family_of_chip(const char *chip)
{
    static const struct {
        const char *prefix;
        enum family family;
    } prefixes[] = {
        {"TU", FAMILY_TURING}, {"GA100", FAMILY_GA100}, {"GA", FAMILY_GA10X},  {"AD", FAMILY_ADA},
        {"GH", FAMILY_HOPPER}, {"GB1", FAMILY_GB10X},   {"GB2", FAMILY_GB20X},
    };

    for (size_t i = 0; i < ARRAY_LEN(prefixes); i++) {
        if (strncmp(chip, prefixes[i].prefix, strlen(prefixes[i].prefix)) == 0)
            return prefixes[i].family;
    }
    return FAMILY_NEWER;
}

unsigned families_of_architecture(unsigned nvml_architecture)
{
    switch (nvml_architecture) {
    case NVML_ARCH_TURING:
        return FAMILY_TURING;
    case NVML_ARCH_AMPERE:
        return FAMILY_GA100 | FAMILY_GA10X;
    case NVML_ARCH_ADA:
        return FAMILY_ADA;
    case NVML_ARCH_HOPPER:
        return FAMILY_HOPPER;
    default:
        return nvml_architecture < NVML_ARCH_TURING ? 0 : ALL;
    }
}

const struct recipe *recipe_next(unsigned field_id, unsigned families,
                                 const struct recipe *previous)
{
    const struct recipe *end = recipes + ARRAY_LEN(recipes);

    for (const struct recipe *next = previous ? previous + 1 : recipes; next < end; next++) {
        if (next->field_id == field_id && (next->families & families) != 0)
            return next;
    }
    return NULL;
}

const char *recipe_absence(unsigned field_id, unsigned families)
{
    if (families == 0)
        return "this chip has no counter sampling, which came with Turing, and no GPM";
    if (field_id == FIELD_TENSOR && families == FAMILY_TURING)
        return "on Turing chips that have tensor cores, their counter takes two passes, so it "
               "cannot be sampled, and the shared-pipe counter mixes in FP16 work";
    if (field_id == FIELD_INTEGER)
        return "only GPM measures this: no counter that can be sampled covers all integer work";
    if (field_id > FIELD_INTEGER)
        return "only GPM, on Hopper and later, measures this";
    return "this GPU has no counter for it that can be sampled";
}

bool family_has_time_trigger(enum family family)
{
    return family != FAMILY_TURING && family != FAMILY_GA100;
}

static bool has(const char *metric, const char *part)
{
    return strstr(metric, part) != NULL;
}

/*
 * Measured on GH100: a monitor has four wide counters. Asked for more, it uses narrow ones that
 * write a record each time they fill, and a busy GPU floods the buffer. Other chips are assumed to
 * have a single such monitor, which can only cost coverage.
 */
void metric_add_slots(const char *metric, enum family family, unsigned slots[SLOT_BANKS])
{
    if (!has(metric, "sm__") && !has(metric, "smsp__") && !has(metric, "tpc__"))
        return;
    if (has(metric, "__cycles_elapsed")) /* every monitor counts these anyway */
        return;
    bool pipe_bank = family == FAMILY_HOPPER && has(metric, "pipe_") && !has(metric, "_type_fp16");

    if (has(metric, "pipe_fma_realtime"))
        slots[pipe_bank] += 2;
    else if (has(metric, "_realtime") || has(metric, "sm__cycles_active"))
        slots[pipe_bank] += 1;
    else
        slots[pipe_bank] += SLOTS_PER_BANK;
}

/* At 3 GHz, 2^32 is reached after 22 ms by 64 warps a cycle, and after 350 ms by four events. */
int64_t metric_longest_period_ns(const char *metric)
{
    if (has(metric, "sm__warps_"))
        return 20 * MS;
    if (has(metric, "warps_") || has(metric, "thread"))
        return 10 * MS;
    return 100 * MS;
}

bool metric_is_sum(const char *metric)
{
    const char *suffix = strrchr(metric, '.');

    return suffix != NULL && (strcmp(suffix, ".sum") == 0 || strcmp(suffix, ".avg") == 0 ||
                              strcmp(suffix, ".min") == 0 || strcmp(suffix, ".max") == 0);
}
