/*
 * What runs when. Each GPU goes through its own tests at its own pace. Then those that seemed slow
 * are measured again, one at a time, and last each GPU copies with the next.
 */
#include "check/internal.h"

typedef bool gpu_question(const struct check_case *of, const struct gpu_evidence *gpu,
                          enum check_test test);

static bool ask_judge(const struct checking *check, gpu_question *question,
                      const struct gpu_evidence *gpu, enum check_test test)
{
    struct arena arena = {0};
    bool answer = question(&(struct check_case){check->request, &check->node, &arena}, gpu, test);

    arena_free(&arena);
    return answer;
}

static void tell(struct checking *check, const struct gpu_evidence *gpu,
                 struct check_progress progress)
{
    struct arena arena = {0};
    struct check_gpu identity = judge_identity(&arena, gpu);

    progress.gpu = &identity;
    if (check->setting->on_progress != NULL)
        check->setting->on_progress(check->setting->context, &progress);
    arena_free(&arena);
}

void tell_progress(struct checking *check, const struct gpu_evidence *gpu, enum check_test test,
                   double done)
{
    tell(check, gpu, (struct check_progress){.test = test, .done = done});
}

void tell_result(struct checking *check, const struct gpu_evidence *gpu, enum check_test test)
{
    struct arena arena = {0};
    struct check_result result =
        judge_test(&(struct check_case){check->request, &check->node, &arena}, gpu, test);

    if (!ask_judge(check, judge_wants_repeat, gpu, test))
        tell(check, gpu, (struct check_progress){.test = test, .done = 1, .result = &result});
    arena_free(&arena);
}

static void start_test(struct checking *check, struct gpu_evidence *gpu, enum check_test test,
                       bool is_alone)
{
    struct test_run *run = &progress_of(check, gpu)->own;

    *run = (struct test_run){.test = test, .gpus = {gpu}, .attempt = &gpu->tests[test].attempt};
    gpu->tests[test].was_alone = is_alone;
    run_start(check, run);
}

static void start_next_test(struct checking *check, struct gpu_evidence *gpu)
{
    struct gpu_progress *progress = progress_of(check, gpu);
    size_t chosen = 0;

    FOR_EACH(other, check->node.gpus)
        chosen += other->is_chosen;
    for (; progress->run == NULL && progress->next < CHECK_PEER; progress->next++) {
        if (wants_test(check, progress->next) &&
            ask_judge(check, judge_may_load, gpu, progress->next))
            start_test(check, gpu, progress->next, chosen == 1);
    }
}

static bool start_repeat(struct checking *check)
{
    FOR_EACH(gpu, check->node.gpus) {
        for (enum check_test test = CHECK_MEMORY; test < CHECK_PEER; test++) {
            if (ask_judge(check, judge_wants_repeat, gpu, test) &&
                ask_judge(check, judge_may_load, gpu, CHECK_PEER)) {
                start_test(check, gpu, test, true);
                return true;
            }
        }
    }
    return false;
}

/* A ring of the GPUs that are still fit. */
static void make_pairs(struct checking *check)
{
    integer_array fit = {0};

    check->has_pairs = true;
    FOR_EACH(gpu, check->node.gpus) {
        if (wants_test(check, CHECK_PEER) && ask_judge(check, judge_may_load, gpu, CHECK_PEER))
            *ARRAY_ADD(&check->arena, &fit) = gpu - check->node.gpus.items;
    }
    for (size_t i = 0; i + (fit.count <= 2) < fit.count; i++)
        *ARRAY_ADD(&check->arena, &check->node.pairs) = (struct peer_pair){
            .from = (size_t)fit.items[i], .to = (size_t)fit.items[(i + 1) % fit.count]};
}

static void start_pairs(struct checking *check)
{
    FOR_EACH(pair, check->node.pairs) {
        struct gpu_progress *from = &check->progress[pair->from];
        if (pair->attempt.state != ATTEMPT_NOT_MADE || from->run != NULL ||
            check->progress[pair->to].run != NULL)
            continue;
        from->own = (struct test_run){
            .test = CHECK_PEER,
            .gpus = {&check->node.gpus.items[pair->from], &check->node.gpus.items[pair->to]},
            .attempt = &pair->attempt};
        run_start(check, &from->own);
    }
}

static bool is_any_running(const struct checking *check)
{
    FOR_EACH(gpu, check->node.gpus) {
        if (progress_of(check, gpu)->run != NULL)
            return true;
    }
    return false;
}

bool schedule_tests(struct checking *check)
{
    if (check->library.phase != RUN_IDLE)
        return true;
    FOR_EACH(gpu, check->node.gpus)
        start_next_test(check, gpu);
    if (!check->has_pairs && (is_any_running(check) || start_repeat(check)))
        return true;
    if (!check->has_pairs)
        make_pairs(check);
    start_pairs(check);
    return is_any_running(check);
}
