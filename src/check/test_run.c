/* One child from its start to its end, with its deadlines. */
#include "check/internal.h"

#include <limits.h>
#include <string.h>
#include <sys/wait.h>

/* NVML's power is a mean over a second, and clocks take longer still to find their level. */
#define LONGEST_SETTLING_NS (10 * SECOND)
#define READING_PATIENCE_NS (15 * SECOND)
#define SHORT_PATIENCE_NS (3 * SECOND) /* after a test that has no verdict to lose */

enum {
    CROWDED_SAMPLES = 3,
    MOST_MOMENTS = 120,
    SILENCES_IN_ALL = 30, /* a test that keeps talking may overrun by this many */
};

static int64_t silence_limit_ns(const struct checking *check)
{
    return check->request->silence_ns > 0 ? check->request->silence_ns : DEFAULT_SILENCE_NS;
}

static void end_work(struct test_run *run, enum load_state state)
{
    run->attempt->state = state;
    run->phase = RUN_ENDING;
    run->ended_ns = clock_now_ns();
    run->silent_ns = 0;
}

static void kill_child(struct checking *check, struct test_run *run)
{
    test_child_kill(&run->child);
    if (run->child.pid != 0)
        *ARRAY_ADD(&check->arena, &check->killed) = run->child;
    run->child.pid = 0;
}

static bool is_judged_under_load(enum check_test test)
{
    return test == CHECK_PCIE || test == CHECK_SUSTAINED;
}

static bool was_read_under_load(const struct test_run *run)
{
    const struct gpu_evidence *gpu = run->gpus[0];
    const struct observation *seen = &gpu->tests[run->test].seen;
    const bool *lacks = gpu->latest.is_unsupported;

    if (run->test == CHECK_SUSTAINED)
        return lacks[READ_WATTS] || seen->samples[READ_WATTS] > 0;
    return (lacks[READ_LANES] || seen->highest_loaded[READ_LANES].known) &&
           (lacks[READ_GENERATION] || seen->highest_loaded[READ_GENERATION].known);
}

void run_start(struct checking *check, struct test_run *run)
{
    struct child_order order = {.test = run->test,
                                .duration_ns = check_duration_ns(check->request, run->test),
                                .awaits_release = is_judged_under_load(run->test),
                                .flips = check->request->flips};

    /* An idle link may drop its speed, so the copies must last for more than one reading. */
    if (run->test == CHECK_PCIE)
        order.duration_ns = max_i64(order.duration_ns, check->interval_ns * 2 + SECOND / 2);
    if (run->test == CHECK_SUSTAINED)
        order.duration_ns = max_i64(order.duration_ns, check->interval_ns * 4);
    for (size_t i = 0; i < ARRAY_LEN(run->gpus) && run->gpus[i] != NULL; i++) {
        struct gpu_evidence *gpu = run->gpus[i];
        text_copy(i == 0 ? order.uuid : order.peer_uuid, sizeof(order.uuid), gpu->card.uuid);
        progress_of(check, gpu)->run = run;
        progress_of(check, gpu)->was_loaded = true;
        gpu->tests[run->test].attempt.state = ATTEMPT_STOPPED;
        gpu->tests[run->test].was_watched = false;
        tell_progress(check, gpu, run->test, 0);
    }
    *run->attempt = (struct load_attempt){.state = ATTEMPT_STOPPED};
    run->phase = RUN_WORKING;
    run->duration_ns = order.duration_ns;
    run->started_ns = clock_now_ns();
    if (test_child_start(&run->child, check->setting->program, &order,
                         &run->attempt->outcome.why) != STATUS_OK)
        end_work(run, ATTEMPT_NOT_STARTED);
}

static void take_message(struct checking *check, struct test_run *run,
                         const struct child_message *message)
{
    int64_t now_ns = clock_now_ns();

    run->silent_ns = 0;
    if (message->kind == CHILD_OPENED) {
        run->attempt->has_opened = true;
    } else if (message->kind == CHILD_ANSWERED) {
        run->attempt->outcome = message->outcome;
        end_work(run, ATTEMPT_ANSWERED);
    } else if (run->gpus[0] != NULL) {
        if (run->load.from_ns == 0)
            run->load = (struct load_window){
                now_ns, now_ns + min_i64(run->duration_ns / 4, LONGEST_SETTLING_NS),
                check->request->force ? UINT_MAX : 1,
                run->test == CHECK_SUSTAINED ? max_i64(run->duration_ns / MOST_MOMENTS, SECOND)
                                             : 0};
        tell_progress(check, run->gpus[0], run->test, message->done);
    }
}

static bool is_crowded(const struct test_run *run)
{
    for (size_t i = 0; i < ARRAY_LEN(run->gpus) && run->gpus[i] != NULL; i++) {
        if (run->gpus[i]->tests[run->test].seen.crowded_samples >= CROWDED_SAMPLES)
            return true;
    }
    return false;
}

static void explain_death(int status, struct reason *why)
{
    if (WIFSIGNALED(status))
        reason_set(why, STATUS_CRASHED, "The test's process was ended by signal %d (%s)",
                   WTERMSIG(status), strsignal(WTERMSIG(status)));
    else
        reason_set(why, STATUS_CRASHED, "The test's process exited with status %d and no answer",
                   WEXITSTATUS(status));
}

static void follow_work(struct checking *check, struct test_run *run)
{
    struct reason *why = &run->attempt->outcome.why;
    /* The driver opens one GPU at a time. */
    int64_t limit_ns = silence_limit_ns(check) * (run->attempt->has_opened ? 1 : 2);
    bool has_ended = test_child_has_ended(&run->child);
    struct child_message message;

    while (run->phase == RUN_WORKING && test_child_receive(&run->child, &message))
        take_message(check, run, &message);
    if (run->phase != RUN_WORKING)
        return;
    if (is_judged_under_load(run->test) && run->load.from_ns != 0 &&
        (was_read_under_load(run) || run->loaded_ns > run->duration_ns + READING_PATIENCE_NS))
        test_child_release(&run->child);
    if (has_ended) {
        explain_death(run->child.status, why);
        end_work(run, ATTEMPT_DIED);
    } else if (is_crowded(run)) {
        reason_set(why, STATUS_BUSY, "Another process began to use the GPU, so the test gave way");
        end_work(run, ATTEMPT_CROWDED_OUT);
    } else if (run->silent_ns > limit_ns) {
        reason_set(why, STATUS_HUNG, "%s for %.3g s",
                   run->attempt->has_opened ? "The GPU finished no work" : "CUDA did not start",
                   to_seconds(limit_ns));
        end_work(run, ATTEMPT_HUNG);
    } else if (run->spent_ns - run->duration_ns > SILENCES_IN_ALL * limit_ns) {
        reason_set(why, STATUS_HUNG, "The test was not over after %.0f s",
                   to_seconds(run->spent_ns));
        end_work(run, ATTEMPT_HUNG);
    }
    if (run->phase != RUN_WORKING)
        kill_child(check, run);
}

static bool was_read_again(const struct test_run *run)
{
    for (size_t i = 0; i < ARRAY_LEN(run->gpus) && run->gpus[i] != NULL; i++) {
        if (!readings_are_newer(&run->gpus[i]->latest, run->ended_ns))
            return false;
    }
    return true;
}

static void finish(struct checking *check, struct test_run *run)
{
    kill_child(check, run);
    run->phase = RUN_IDLE;
    for (size_t i = 0; i < ARRAY_LEN(run->gpus) && run->gpus[i] != NULL; i++) {
        struct test_evidence *test = &run->gpus[i]->tests[run->test];
        test->seconds += to_seconds(clock_now_ns() - run->started_ns);
        test->was_watched = readings_are_newer(&run->gpus[i]->latest, run->ended_ns);
        progress_of(check, run->gpus[i])->run = NULL;
    }
}

/* The next test needs the memory that this child holds until it has gone. */
static void follow_ending(struct checking *check, struct test_run *run)
{
    bool has_answered = run->attempt->state == ATTEMPT_ANSWERED;

    if (!test_child_has_ended(&run->child)) {
        if (run->silent_ns <= silence_limit_ns(check))
            return;
        reason_set(&run->attempt->outcome.why, STATUS_HUNG,
                   "The driver did not let the test's process exit for %.3g s",
                   to_seconds(silence_limit_ns(check)));
        run->attempt->state = ATTEMPT_HUNG;
    }
    if (!was_read_again(run) &&
        run->silent_ns < (has_answered ? READING_PATIENCE_NS : SHORT_PATIENCE_NS))
        return;
    finish(check, run);
    if (run->test != CHECK_PEER && run->gpus[0] != NULL)
        tell_result(check, run->gpus[0], run->test);
}

void run_advance(struct checking *check, struct test_run *run, int64_t passed_ns)
{
    run->silent_ns += passed_ns;
    run->spent_ns += passed_ns;
    run->loaded_ns += run->load.from_ns != 0 ? passed_ns : 0;
    if (run->phase == RUN_WORKING)
        follow_work(check, run);
    if (run->phase == RUN_ENDING)
        follow_ending(check, run);
}

void run_stop(struct checking *check, struct test_run *run)
{
    if (run->phase == RUN_WORKING)
        end_work(run, ATTEMPT_STOPPED);
    if (run->phase != RUN_IDLE)
        finish(check, run);
}
