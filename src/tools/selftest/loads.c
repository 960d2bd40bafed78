#include "tools/selftest/loads.h"

#include "base/clock.h"
#include "model/fields/field.h"

#include <math.h>

#define RATIO_SLACK 0.05
#define QUIET_LINK_BYTES_PER_S 100e6 /* the sampler's own records cross the link */
/*
 * Counters are older than the time of their reading: GPM's are refreshed every 100 ms, and pm
 * holds back its newest sample, of 25 ms.
 */
#define COUNTER_LAG_NS (100 * MS)
#define LAG_STEP_NS (10 * MS)
#define SHORTEST_PART_NS (100 * MS) /* of a span with gaps: a decode's samples */
enum {
    BLACKWELL_CAPABILITY = 100
};

/*
 * Loads that follow each other check the same fields where they can, which spares a new sampling
 * session, and few enough that Hopper counts them all at once.
 */
/* clang-format off */
#define PIPES(fp32, fp64, tensor) \
    {{FIELD_GRAPHICS, BASIS_BUSY_TIME}, {FIELD_FP32, fp32}, {FIELD_FP64, fp64}, {FIELD_TENSOR, tensor}}

const struct known_load known_loads[LOAD_COUNT] = {
    [LOAD_IDLE] = {"idle", WORK_NONE,
        .checks = {{FIELD_GRAPHICS, BASIS_UNUSED_UNIT}, {FIELD_SM, BASIS_UNUSED_UNIT},
                   {FIELD_DRAM, BASIS_UNUSED_UNIT}, {FIELD_PCIE_TX, BASIS_QUIET_LINK},
                   {FIELD_PCIE_RX, BASIS_QUIET_LINK}}},
    [LOAD_ONE_SM] = {"one_sm", WORK_ONE_BLOCK, "fp32_chains",
        .checks = {{FIELD_GRAPHICS, BASIS_BUSY_TIME}, {FIELD_SM, BASIS_ONE_SM}}},
    [LOAD_FP32] = {"fp32", WORK_EVERY_SM, "fp32_chains",
        .checks = PIPES(BASIS_FULL_PIPE, BASIS_UNUSED_UNIT, BASIS_UNUSED_UNIT)},
    [LOAD_FP64] = {"fp64", WORK_EVERY_SM, "fp64_chains",
        .checks = PIPES(BASIS_UNUSED_UNIT, BASIS_FULL_PIPE, BASIS_UNUSED_UNIT)},
    [LOAD_TENSOR] = {"tensor", WORK_EVERY_SM, "tensor_chains", .needs_tensor_cores = true,
        .checks = PIPES(BASIS_UNUSED_UNIT, BASIS_UNUSED_UNIT, BASIS_TENSOR_FLOOR)},
    [LOAD_DRAM] = {"dram", WORK_SWEEP, "add_in_place",
        .checks = {{FIELD_DRAM, BASIS_DRAM_BYTES}}},
    [LOAD_PCIE_RX] = {"pcie_rx", WORK_COPY_IN,
        .checks = {{FIELD_SM, BASIS_UNUSED_UNIT}, {FIELD_PCIE_RX, BASIS_PAYLOAD}}},
    [LOAD_PCIE_TX] = {"pcie_tx", WORK_COPY_OUT,
        .checks = {{FIELD_SM, BASIS_UNUSED_UNIT}, {FIELD_PCIE_TX, BASIS_PAYLOAD}}},
    [LOAD_HALF_DUTY] = {"half_duty", WORK_EVERY_SM, "fp32_chains", .rests = true,
        .checks = {{FIELD_GRAPHICS, BASIS_BUSY_TIME}, {FIELD_SM, BASIS_BUSY_TIME}}},
    [LOAD_BAD_WRITE] = {"bad_write", WORK_BAD_ADDRESS, "write_word", .checks = {{0}}},
};
/* clang-format on */

size_t load_check_count(const struct known_load *load)
{
    size_t count = 0;

    while (count < MAX_CHECKS && load->checks[count].field_id != 0)
        count++;
    return count;
}

static struct expectation within(double value, double low_factor, double high_factor)
{
    return (struct expectation){value, value * low_factor, value * high_factor};
}

/* docs/guides/selftest.md gives the reason for each margin. */
static struct expectation expect_between(enum basis basis, const struct cuda_device_facts *device,
                                         const struct work_log *log, int64_t from_ns, int64_t to_ns)
{
    double seconds = to_seconds(to_ns - from_ns), busy = 0, bytes_per_s = 0;

    for (size_t i = 0; i < log->count && i < WORK_LOG_STEPS; i++) {
        const struct work_step *step = &log->steps[i];
        double inside = fmin(to_seconds(to_ns - step->start_ns), step->busy_seconds) -
                        fmax(to_seconds(from_ns - step->start_ns), 0);
        if (inside > 0) {
            busy += inside / seconds;
            bytes_per_s += step->bytes * inside / step->busy_seconds / seconds;
        }
    }
    double most = fmin(busy + RATIO_SLACK, 1);

    switch (basis) {
    case BASIS_UNUSED_UNIT:
        return (struct expectation){0, 0, RATIO_SLACK};
    case BASIS_QUIET_LINK:
        return (struct expectation){0, 0, QUIET_LINK_BYTES_PER_S};
    case BASIS_BUSY_TIME:
        return (struct expectation){busy, fmax(busy - RATIO_SLACK, 0), most};
    case BASIS_ONE_SM:
        return within(busy / device->sm_count, 0.85, 1.15);
    case BASIS_FULL_PIPE:
        return (struct expectation){busy, 0.8 * busy, most};
    case BASIS_TENSOR_FLOOR:
        return (struct expectation){
            NAN, (device->capability < BLACKWELL_CAPABILITY ? 0.35 : 0.15) * busy, most};
    case BASIS_DRAM_BYTES:
        return within(bytes_per_s / device->dram_peak_bytes_per_s, 0.92, 1.15);
    case BASIS_PAYLOAD:
        break;
    }
    return (struct expectation){1.06 * bytes_per_s, 0.97 * bytes_per_s, 1.3 * bytes_per_s};
}

static void widen(struct expectation *range, struct expectation other)
{
    range->low = fmin(range->low, other.low);
    range->high = fmax(range->high, other.high);
}

/*
 * The range holds for any lag at either end, and for any part of a span with gaps. That widens it
 * only if the load was uneven there, as when a busy host held it up.
 */
struct expectation load_expect(enum basis basis, const struct cuda_device_facts *device,
                               const struct work_log *log, struct reading_span span)
{
    int64_t earliest_ns = span.from_ns - COUNTER_LAG_NS;
    struct expectation range = expect_between(basis, device, log, span.from_ns, span.to_ns);

    for (int64_t from_ns = earliest_ns; from_ns <= span.from_ns; from_ns += LAG_STEP_NS) {
        for (int64_t to_ns = span.to_ns - COUNTER_LAG_NS; to_ns <= span.to_ns; to_ns += LAG_STEP_NS)
            widen(&range, expect_between(basis, device, log, from_ns, to_ns));
    }
    for (int64_t at_ns = earliest_ns; span.has_gaps && at_ns + SHORTEST_PART_NS <= span.to_ns;
         at_ns += LAG_STEP_NS)
        widen(&range, expect_between(basis, device, log, at_ns, at_ns + SHORTEST_PART_NS));
    return range;
}
