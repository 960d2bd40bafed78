/* The two memory tests. */
#include "check/judge/judging.h"

#include <inttypes.h>

#define TESTED_SHARE 0.75
/* GDDR that keeps its ECC in the same chips may reach only two thirds. */
#define LEAST_SHARE_OF_PEAK 0.5
#define GIB (1024.0 * MIB)

struct check_finding *add_wrong_words(struct judging *j, enum check_cause cause, const char *what,
                                      const struct wrong_words *wrong)
{
    const struct wrong_word *word = &wrong->list[0];
    const char *holds = cause == FOUND_WRONG_ADDRESS
                            ? arena_printf(j->arena, "holds what was written to offset %#" PRIx64,
                                           word->alias_offset)
                            : arena_printf(j->arena, "read 0x%016" PRIx64 " for 0x%016" PRIx64,
                                           word->found, word->expected);
    struct check_finding *finding =
        add_finding(j, CHECK_FAIL, cause,
                    "%s at offset %#" PRIx64 " (address %#" PRIx64 ") %s. Wrong bits: %#" PRIx64
                    ". Wrong reads: %" PRIu64 ".",
                    what, word->offset, word->address, holds, wrong->bits, wrong->count);

    finding->offset = integer_if(true, (int64_t)word->offset);
    finding->bits = arena_printf(j->arena, "%#" PRIx64, wrong->bits);
    return finding;
}

static void judge_coverage(struct judging *j, const struct memory_result *memory)
{
    double asked = j->request->limits.tested_share, least = asked > 0 ? asked : TESTED_SHARE;
    double covered = (double)memory->covered_bytes;
    /* Half of the memory that is also the host's is left to the host. */
    bool is_hosts = j->test->attempt.outcome.device.shares_host_memory;

    add_measure(j, MEASURED_MEMORY_TESTED, "", covered, BASIS_OWN, (double)memory->free_bytes);
    if (covered < least * (double)(is_hosts ? memory->wanted_bytes : memory->free_bytes)) {
        j->is_incomplete = true;
        add_finding(j, is_shared(j->gpu, j->result.test) ? CHECK_NOT_RUN : CHECK_FAIL,
                    FOUND_ALLOCATION,
                    "Only %.1f GiB could be allocated, of the %.1f GiB that the GPU says are free.",
                    covered / GIB, (double)memory->free_bytes / GIB);
    } else if (is_hosts) {
        add_finding(j, CHECK_NOTE, FOUND_SETTING,
                    "The GPU shares the host's memory, so only half of what is free was tested.");
    } else if (covered < least * (double)memory->total_bytes) {
        add_finding(j, CHECK_WARN, FOUND_BUSY,
                    "Only %.1f of its %.1f GiB were tested, since the rest is in use.",
                    covered / GIB, (double)memory->total_bytes / GIB);
        leave_unjudged(j, FOUND_WRONG_BITS);
        leave_unjudged(j, FOUND_WRONG_ADDRESS);
    }
}

static double bandwidth_of(const struct load_outcome *outcome)
{
    return outcome->memory.bytes_per_s;
}

static void judge_bandwidth(struct judging *j, const struct load_outcome *outcome)
{
    static const struct speed bandwidth = {"The memory's bandwidth", "GB/s", GIGA, bandwidth_of};
    double own = bandwidth_of(outcome), peak = outcome->device.dram_peak_bytes_per_s;
    double least = j->request->limits.memory_bytes_per_s;

    add_measure(j, MEASURED_MEMORY_BANDWIDTH, "", own, least > 0 ? BASIS_ASKED : BASIS_PEAK,
                least > 0 ? least : peak);
    /* The long patterns are made to find faults, and some are slow by design. */
    if (j->result.test != CHECK_MEMORY)
        return;
    if (least == 0 && own < LEAST_SHARE_OF_PEAK * peak) {
        bool is_held_back = outcome->device.shares_host_memory || has_lowered_power(j->gpu) ||
                            has_set_clocks(j->gpu, CHECK_MEMORY);
        add_finding(j, is_held_back ? CHECK_NOTE : speed_verdict(j, CHECK_FAIL), FOUND_SLOW_MEMORY,
                    "The memory's bandwidth is %.4g GB/s, which is %.0f%% of its peak.", own / GIGA,
                    100 * own / peak);
    }
    judge_speed(j, &bandwidth, least, FOUND_SLOW_MEMORY);
}

void judge_memory(struct judging *j)
{
    const struct load_outcome *outcome = &j->test->attempt.outcome;
    const struct wrong_words *wrong = &outcome->memory.wrong;

    if (wrong->count > 0)
        add_wrong_words(j, wrong->list[0].is_alias ? FOUND_WRONG_ADDRESS : FOUND_WRONG_BITS,
                        "Memory", wrong);
    if (judge_failed_attempt(j, &j->test->attempt))
        return;
    judge_coverage(j, &outcome->memory);
    if (wrong->count == 0 && !j->is_incomplete)
        judge_bandwidth(j, outcome);
}
