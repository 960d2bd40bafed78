#include "sources/nvidia/loads/arithmetic.h"

#include "base/clock.h"
#include "sources/nvidia/loads/driver.h"
#include "sources/nvidia/loads/problem.h"

#include <math.h>

#define KERNEL_SECONDS 0.02 /* far below a display's watchdog */
#define LEAST_SECONDS 0.04  /* of each pipe */
#define TABLE_SECONDS 1.0   /* until the operands are replaced; the GPU rests for milliseconds */
#define MOST_ROUNDS 1e5
#define NO_SM UINT32_MAX
enum {
    LEAST_SM_IDS = 256,
    KERNELS_TO_REACH_EVERY_SM = 12,
};

extern const char fp64_ptx[], fp32_ptx[], integer_ptx[], tensor_fp16_ptx[], tensor_bf16_ptx[],
    tensor_tf32_ptx[], tensor_int8_ptx[], tensor_fp8_ptx[], tensor_fp64_ptx[], turing_fp16_ptx[],
    turing_int8_ptx[], volta_fp16_ptx[];

/* For each pipe, from the newest chips to the oldest. */
static const char *const modules[PIPE_COUNT][4] = {
    [PIPE_FP64] = {fp64_ptx},
    [PIPE_FP32] = {fp32_ptx},
    [PIPE_INTEGER] = {integer_ptx},
    [PIPE_TENSOR_FP16] = {tensor_fp16_ptx, turing_fp16_ptx, volta_fp16_ptx},
    [PIPE_TENSOR_BF16] = {tensor_bf16_ptx},
    [PIPE_TENSOR_TF32] = {tensor_tf32_ptx},
    [PIPE_TENSOR_INT8] = {tensor_int8_ptx, turing_int8_ptx},
    [PIPE_TENSOR_FP8] = {tensor_fp8_ptx},
    [PIPE_TENSOR_FP64] = {tensor_fp64_ptx},
};

struct pipe_run {
    struct load_device *device;
    enum pipe pipe;
    int64_t duration_ns;
    uint32_t flipped_sm;
    double done_before, share; /* of the whole test's progress */

    struct problem_size size;
    struct cuda_kernel *kernel;
    uint64_t table, tallies; /* device addresses */
    uint32_t sm_ids;
    uint64_t round_checksums[WARP_LANES];
    struct lane_tally *lanes; /* the tallies, fetched */
    struct wrong_sm *sms;     /* by id, the sound ones too */
    double busy_seconds;
};

static const char *module_for(enum pipe pipe, int capability)
{
    const char *const *module = modules[pipe];

    while (module[1] != NULL && ptx_capability(*module) > capability)
        module++;
    return *module;
}

static enum status set_problem(struct pipe_run *run, uint64_t seed, struct reason *why)
{
    void *table = xcalloc(1, run->size.table_bytes);
    uint32_t *words = xcalloc(WARP_LANES * run->size.words, sizeof(*words));

    problem_make(run->pipe, seed, table);
    problem_solve(run->pipe, table, words);
    for (size_t lane = 0; lane < WARP_LANES; lane++)
        run->round_checksums[lane] = checksum_of(words + lane * run->size.words, run->size.words);
    int result = CUDA(cuMemcpyHtoD_v2, (run->table, table, run->size.table_bytes));
    free(words);
    free(table);
    return cuda_check(result, why);
}

static size_t tally_bytes(const struct pipe_run *run)
{
    return sizeof(struct lane_tally) * WARP_LANES * run->sm_ids;
}

static size_t block_count(const struct pipe_run *run)
{
    return (size_t)run->device->facts.sm_count * LOAD_BLOCKS_PER_SM;
}

static enum status run_kernel(struct pipe_run *run, uint32_t rounds, double *seconds,
                              struct reason *why)
{
    void *parameters[] = {&run->table, &run->tallies, &run->size.steps,
                          &rounds,     &run->sm_ids,  &run->flipped_sm};

    if (!SUCCEEDS(cuMemsetD8_v2, (run->tallies, 0, tally_bytes(run))) ||
        load_timer_start(run->device, why) != STATUS_OK ||
        load_launch(run->kernel, block_count(run), parameters, why) != STATUS_OK ||
        load_timer_stop(run->device, seconds, why) != STATUS_OK ||
        !SUCCEEDS(cuMemcpyDtoH_v2, (run->lanes, run->tallies, tally_bytes(run))))
        return why->status;
    return STATUS_OK;
}

static void check_sm(struct wrong_sm *sm, const struct lane_tally *lanes,
                     const uint64_t *round_checksums, uint64_t repeats)
{
    uint64_t any = 0;

    for (size_t i = 0; i < WARP_LANES; i++)
        any |= lanes[i].highest | lanes[i].inverse_of_lowest;
    for (size_t i = 0; any != 0 && i < WARP_LANES; i++) {
        uint64_t expected = round_checksums[i] * repeats;
        uint64_t found =
            lanes[i].highest != expected ? lanes[i].highest : ~lanes[i].inverse_of_lowest;
        sm->checked++;
        if (found != expected && sm->wrong++ == 0) {
            sm->expected = expected;
            sm->found = found;
        }
    }
}

static void check_tallies(struct pipe_run *run, uint32_t rounds, struct pipe_result *result)
{
    uint64_t repeats = checksum_repeats(run->size.words, rounds);

    result->sms_seen = result->wrong_sms = 0;
    for (unsigned id = 0; id < run->sm_ids; id++) {
        struct wrong_sm *sm = &run->sms[id];
        sm->sm = id;
        check_sm(sm, &run->lanes[(size_t)id * WARP_LANES], run->round_checksums, repeats);
        result->sms_seen += sm->checked > 0;
        if (sm->wrong > 0 && result->wrong_sms++ < MAX_WRONG_SMS)
            result->wrong[result->wrong_sms - 1] = *sm;
    }
}

static enum status run_kernels(struct pipe_run *run, struct pipe_result *result, struct reason *why)
{
    int64_t start_ns = clock_now_ns();
    uint32_t rounds = 1;
    uint64_t tables = 0;
    double timed_ops = 0, timed_seconds = 0;

    for (unsigned kernels = 1;; kernels++) {
        double seconds = 0;
        if ((run->busy_seconds >= (double)tables * TABLE_SECONDS &&
             set_problem(run, tables++, why) != STATUS_OK) ||
            run_kernel(run, rounds, &seconds, why) != STATUS_OK)
            return why->status;
        check_tallies(run, rounds, result);
        uint64_t lane_rounds = block_count(run) * LOAD_BLOCK_THREADS * rounds;
        result->results += lane_rounds * run->size.results;
        run->busy_seconds += seconds;
        /* The first launch may include loading the kernel, so it counts only until the second. */
        timed_ops = (kernels > 2 ? timed_ops : 0) + (double)(lane_rounds * run->size.ops);
        timed_seconds = (kernels > 2 ? timed_seconds : 0) + seconds;
        result->ops_per_s = timed_ops / timed_seconds;

        double done = fmin(fmin(timed_seconds / LEAST_SECONDS, kernels / 2.0),
                           fmin(load_time_done(start_ns, run->duration_ns), 1));
        bool is_wanted = load_report_progress(run->device, run->done_before + run->share * done);
        if (((done >= 1 && !is_wanted) || result->wrong_sms > 0) &&
            (result->sms_seen >= (unsigned)run->device->facts.sm_count ||
             kernels >= KERNELS_TO_REACH_EVERY_SM))
            return STATUS_OK;
        /* With an odd number of rounds, an error that repeats in each cannot add up to nothing. */
        rounds = (uint32_t)load_next_amount(rounds, seconds, KERNEL_SECONDS, MOST_ROUNDS) | 1;
    }
}

static enum status run_pipe(struct pipe_run *run, const struct sm_flip *flip,
                            struct pipe_result *result)
{
    const struct cuda_device_facts *facts = &run->device->facts;
    struct reason *why = &result->why;

    run->flipped_sm = flip->wanted ? flip->sm : NO_SM;
    run->size = problem_size(run->pipe);
    /* The ids can have gaps. An SM whose id is beyond these counts as not seen. */
    run->sm_ids = (uint32_t)max_i64(LEAST_SM_IDS, 2 * (int64_t)facts->sm_count);
    run->lanes = xcalloc(1, tally_bytes(run));
    run->sms = xcalloc(run->sm_ids, sizeof(*run->sms));
    if (load_find_kernel(run->device, module_for(run->pipe, facts->capability),
                         problem_kernel(run->pipe), &run->kernel, why) == STATUS_OK &&
        SUCCEEDS(cuMemAlloc_v2, (&run->table, run->size.table_bytes + tally_bytes(run)))) {
        run->tallies = run->table + run->size.table_bytes;
        why->status = run_kernels(run, result, why);
        CUDA(cuMemFree_v2, (run->table));
    }
    if (flip->wanted && why->status == STATUS_UNSUPPORTED)
        reason_set(why, STATUS_ERROR, "cannot change a result of %s, which does not run here",
                   pipe_name(run->pipe));
    else if (flip->wanted && why->status == STATUS_OK &&
             (flip->sm >= run->sm_ids || run->sms[flip->sm].checked == 0))
        reason_set(why, STATUS_ERROR, "cannot change a result of SM %u: no SM has that id",
                   flip->sm);
    free(run->sms);
    free(run->lanes);
    return why->status;
}

static bool has_pipe(const struct load_device *device, enum pipe pipe)
{
    int capability = device->facts.capability;

    return ptx_capability(module_for(pipe, capability)) <= capability;
}

enum status load_test_arithmetic(struct load_device *device,
                                 const struct arithmetic_request *request,
                                 struct arithmetic_result *result, struct reason *why)
{
    const struct reason *failure = NULL;
    int64_t count = 0, begun = 0;

    *result = (struct arithmetic_result){0};
    for (enum pipe pipe = 0; pipe < PIPE_COUNT; pipe++)
        count += has_pipe(device, pipe);
    count = max_i64(count, 1);
    for (enum pipe pipe = 0; pipe < PIPE_COUNT; pipe++) {
        struct pipe_run run = {.device = device,
                               .pipe = pipe,
                               .duration_ns = request->duration_ns / count,
                               .done_before = (double)begun / (double)count,
                               .share = 1 / (double)count};
        struct sm_flip flip = pipe == request->flip.pipe ? request->flip : (struct sm_flip){0};
        enum status status = run_pipe(&run, &flip, &result->pipes[pipe]);
        /* A GPU that cannot run even FP32 has not been tested at all. */
        if (failure == NULL && status != STATUS_OK &&
            (status != STATUS_UNSUPPORTED || pipe == PIPE_FP32))
            failure = &result->pipes[pipe].why;
        begun += has_pipe(device, pipe);
    }
    if (failure == NULL)
        return STATUS_OK;
    *why = *failure;
    return why->status;
}

/* Volta's tensor kernel waits for shared memory, and would be no load. */
static enum pipe hottest_pipe(int capability)
{
    if (capability >= ptx_capability(tensor_bf16_ptx))
        return PIPE_TENSOR_BF16;
    return capability >= ptx_capability(turing_fp16_ptx) ? PIPE_TENSOR_FP16 : PIPE_FP32;
}

enum status load_test_sustained(struct load_device *device, const struct sustained_request *request,
                                struct sustained_result *result, struct reason *why)
{
    struct pipe_run run = {.device = device,
                           .pipe = hottest_pipe(device->facts.capability),
                           .duration_ns = request->duration_ns,
                           .share = 1};

    *result = (struct sustained_result){.pipe = run.pipe};
    run_pipe(&run, &request->flip, &result->checked);
    result->busy_seconds = run.busy_seconds;
    *why = result->checked.why;
    return why->status;
}
