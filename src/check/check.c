/* A check from its start to its report. One loop follows the children and the engine. */
#include "base/text.h"
#include "check/internal.h"

#include <poll.h>

/* A longer turn of the loop means that we were held up, which is no child's fault. */
#define LONGEST_TURN_NS SECOND
#define KILLED_PATIENCE_NS (5 * SECOND)

enum {
    TURN_MS = 20
};

bool check_end(struct checking *check, enum check_ending ending, const char *error)
{
    if (check->node.ending == ENDED_WHOLE) {
        char *text = (char *)arena_printf(&check->report->arena, "%s", error);
        text_make_printable(text); /* a name in it may have been cut within a character */
        check->node.ending = ending;
        check->report->error = text;
    }
    return false;
}

bool check_goes_on(struct checking *check)
{
    if (poll(&(struct pollfd){.fd = check->setting->cancel_fd, .events = POLLIN}, 1, 0) > 0)
        check_end(check, ENDED_CANCELLED, "the check was interrupted");
    else if (clock_now_ns() >= check->deadline_ns)
        check_end(check, ENDED_AT_TIMEOUT, "the check ran out of time");
    return check->node.ending == ENDED_WHOLE;
}

static void end_at_failure(struct checking *check)
{
    struct check_report so_far = {0};

    judge_node(check->request, &check->node, &so_far);
    if (so_far.verdict == CHECK_FAIL)
        check_end(check, ENDED_AT_FAILURE, "");
    arena_free(&so_far.arena);
}

struct status_poll {
    bool is_out;
    int64_t asked_ns;
};

/* Returns whether a status came. */
static bool follow_engine(struct checking *check, struct status_poll *status)
{
    struct client *engine = check->setting->engine;
    struct rpc_reply reply;

    if (!status->is_out && clock_now_ns() - status->asked_ns >= check->interval_ns * 3 / 4) {
        *status = (struct status_poll){true, clock_now_ns()};
        client_send(engine, &(struct rpc_request){.command = RPC_STATUS});
    }
    enum client_step step = status->is_out ? client_receive(engine, &reply) : CLIENT_WAITING;
    if (step == CLIENT_WAITING)
        return false;
    /* Nothing would see a GPU overheat. */
    if (step != CLIENT_REPLIED)
        return check_end(check, ENDED_NO_ENGINE, engine->error);
    survey_take_status(check, reply.status, status->asked_ns);
    rpc_reply_free(&reply);
    status->is_out = false;
    return true;
}

static void run_tests(struct checking *check)
{
    struct client *engine = check->setting->engine;
    int64_t turned_ns = clock_now_ns();
    struct status_poll status = {.asked_ns = turned_ns};

    run_advance(check, &check->library, 0);
    if (check->request->fails_early)
        end_at_failure(check);
    while (check_goes_on(check) && schedule_tests(check)) {
        struct pollfd waits[] = {{status.is_out ? engine->fd : -1, client_events(engine), 0},
                                 {check->setting->cancel_fd, POLLIN, 0}};
        poll(waits, ARRAY_LEN(waits), TURN_MS);
        bool has_news = follow_engine(check, &status);
        int64_t now_ns = clock_now_ns(), passed_ns = min_i64(now_ns - turned_ns, LONGEST_TURN_NS);
        turned_ns = now_ns;
        run_advance(check, &check->library, passed_ns);
        FOR_EACH(gpu, check->node.gpus)
            run_advance(check, &progress_of(check, gpu)->own, passed_ns);
        if (has_news && check->request->fails_early)
            end_at_failure(check);
    }
}

/* So that the GPUs are free when we return. One that is stuck in the driver is left behind. */
static void release_gpus(struct checking *check)
{
    int64_t deadline_ns = clock_now_ns() + KILLED_PATIENCE_NS;

    run_stop(check, &check->library);
    FOR_EACH(gpu, check->node.gpus)
        run_stop(check, &progress_of(check, gpu)->own);
    FOR_EACH(child, check->killed) {
        while (!test_child_has_ended(child) && clock_now_ns() < deadline_ns)
            clock_sleep_ns(TURN_MS * MS);
        if (child->pid != 0)
            *ARRAY_ADD(&check->report->arena, &check->report->notes) = arena_printf(
                &check->report->arena,
                "Process %d is stuck in the driver, and may hold its GPU until a reboot.",
                child->pid);
    }
    FOR_EACH(gpu, check->node.gpus)
        claim_release(&progress_of(check, gpu)->claim);
}

static void list_outcomes(const struct checking *check, struct check_report *report)
{
    const struct check_flips *flips = &check->request->flips;
    const struct check_gpu *judged = report->gpus.items;
    struct test_outcome outcomes[CHECK_TEST_COUNT];

    if (flips->offset.known || flips->sm.known) {
        *ARRAY_ADD(&report->arena, &report->notes) =
            "An error was planted in this run, so it opens and ends no incident.";
        return;
    }
    FOR_EACH(gpu, check->node.gpus) {
        size_t count = gpu->is_chosen ? judge_outcomes(judged++, &gpu->card.health, outcomes) : 0;
        for (size_t i = 0; i < count; i++)
            *ARRAY_ADD(&report->arena, &report->outcomes) = outcomes[i];
    }
}

void check_report_start(struct check_report *report)
{
    *report = (struct check_report){.version = CHECK_FORMAT,
                                    .time = to_seconds(clock_wall_ns() / MS * MS),
                                    .driver = "",
                                    .error = "",
                                    .verdict = CHECK_NOT_RUN};
}

void check_run(const struct check_request *request, const struct check_setting *setting,
               struct check_report *report)
{
    int64_t started_ns = clock_now_ns();
    struct checking check = {
        request, setting, report,
        .deadline_ns = request->timeout_ns > 0 ? started_ns + request->timeout_ns : NEVER};

    check_report_start(report);
    check.library = (struct test_run){.test = CHECK_SOFTWARE, .attempt = &check.node.cuda};
    run_start(&check, &check.library);
    bool is_surveyed = survey_node(&check);
    FOR_EACH(gpu, check.node.gpus)
        gpu->tests[CHECK_SOFTWARE].seconds = to_seconds(clock_now_ns() - started_ns);
    if (is_surveyed)
        run_tests(&check);
    release_gpus(&check);
    if (is_surveyed) {
        judge_node(request, &check.node, report);
        list_outcomes(&check, report);
    }
    report->ending = check.node.ending;
    report->seconds = to_seconds(clock_now_ns() - started_ns);
    arena_free(&check.arena);
}
