/* pipe.ptx. The checksum is linear, so that of a billion results follows from one round. */
#include "cuda/kernels.h"
#include "cuda/memory.h"
#include "sources/nvidia/loads/problem.h"

#include <string.h>

#define WRONG_BIT 1U /* the lowest, which is the easiest to lose */

/* One round of the table that was last used. */
static struct {
    enum pipe pipe;
    struct problem_size size;
    void *table;
    uint32_t *words;
    uint64_t checksums[WARP_LANES];
} solved;

static void solve(enum pipe pipe, const void *table)
{
    struct problem_size size = problem_size(pipe);

    if (solved.table != NULL && solved.pipe == pipe &&
        memcmp(solved.table, table, size.table_bytes) == 0)
        return;
    solved.pipe = pipe;
    solved.size = size;
    solved.table = memcpy(xrealloc(solved.table, 1, size.table_bytes), table, size.table_bytes);
    solved.words = xrealloc(solved.words, WARP_LANES * size.words, sizeof(uint32_t));
    problem_solve(pipe, table, solved.words);
    for (size_t lane = 0; lane < WARP_LANES; lane++)
        solved.checksums[lane] = checksum_of(solved.words + lane * size.words, size.words);
}

/* What a thread's checksum gains if the nth of its results, in so many rounds, has a wrong bit. */
static uint64_t error_of(size_t lane, uint64_t nth, uint32_t rounds)
{
    if (solved.size.words == 0)
        abort(); /* nothing has been solved */
    uint64_t word = solved.size.words > solved.size.results ? 2 * nth : nth;
    uint64_t right = solved.words[lane * solved.size.words + word % solved.size.words];

    return ((right ^ WRONG_BIT) - right) * checksum_weight(rounds * solved.size.words - 1 - word);
}

static void tally(struct lane_tally *lane, uint64_t checksum)
{
    if (checksum > lane->highest)
        lane->highest = checksum;
    if (~checksum > lane->inverse_of_lowest)
        lane->inverse_of_lowest = ~checksum;
}

static void run_wrong_sm(struct lane_tally *lanes, uint64_t threads, uint32_t rounds, bool flips)
{
    uint64_t one_in = current_context->gpu->defects.wrong_sm.one_in;
    uint64_t repeats = checksum_repeats(solved.size.words, rounds);
    uint64_t each = rounds * solved.size.results, *count = &current_context->wrong_sm_results;

    for (uint64_t thread = 0; thread < (one_in == 0 ? WARP_LANES : threads); thread++) {
        size_t lane = thread % WARP_LANES;
        uint64_t checksum = solved.checksums[lane];
        for (uint64_t nth = 0; one_in == 0 && nth < solved.size.results; nth++)
            checksum += error_of(lane, nth, 1);
        checksum *= repeats;
        for (uint64_t nth = one_in ? one_in - 1 - *count % one_in : each; nth < each; nth += one_in)
            checksum += error_of(lane, nth, rounds);
        *count += each;
        tally(&lanes[lane], checksum + (flips && thread == 0 ? error_of(0, 0, rounds) : 0));
    }
}

bool run_pipe_kernel(enum pipe pipe, const struct launch *launch, void *const *parameters,
                     struct phase *work)
{
    const struct gpu *gpu = current_context->gpu;
    const struct bad_sm *wrong = &gpu->defects.wrong_sm;
    struct problem_size size = problem_size(pipe);
    uint32_t rounds = parameter_32(parameters, 3), sm_ids = parameter_32(parameters, 4);
    const void *table = held_bytes(parameter_64(parameters, 0), size.table_bytes);
    struct lane_tally *tallies =
        held_bytes(parameter_64(parameters, 1), sizeof(*tallies) * WARP_LANES * sm_ids);
    unsigned sms = gpu_profile(gpu)->sm_count - gpu->defects.idle_sms;
    uint64_t threads = (uint64_t)(launch->blocks + sms - 1) / sms * launch->threads_per_block;
    uint64_t repeats = checksum_repeats(size.words, rounds);

    if (table == NULL || tallies == NULL || parameter_32(parameters, 2) != size.steps)
        return false;
    solve(pipe, table);
    for (unsigned sm = 0; sm < sms && sm < launch->blocks && gpu_sm_id(gpu, sm) < sm_ids; sm++) {
        unsigned id = gpu_sm_id(gpu, sm);
        struct lane_tally *lanes = &tallies[(size_t)id * WARP_LANES];
        bool flips = id == parameter_32(parameters, 5);
        if (id == wrong->id && (wrong->pipes >> pipe & 1) != 0) {
            run_wrong_sm(lanes, threads, rounds, flips);
            continue;
        }
        for (size_t lane = 0; lane < WARP_LANES; lane++)
            tally(&lanes[lane], solved.checksums[lane] * repeats);
        if (flips)
            tally(&lanes[0], solved.checksums[0] * repeats + error_of(0, 0, rounds));
    }
    *work = work_of_pipe(gpu, pipe, (double)(threads * rounds * size.ops),
                         current_context->last_kernel_ns);
    return true;
}
