/* Having the node remember what failed, and forget what has passed. */
#include "check/check.h"

static const char *why_unrecorded(struct client *engine, struct test_outcome *outcome)
{
    const struct rpc_request request = {.command = RPC_HEALTH_TESTED, .outcomes = {outcome, 1, 0}};
    struct rpc_reply reply;

    if (!client_call(engine, &request, &reply, CLIENT_TIMEOUT_NS))
        return engine->error;
    const char *why = reply.health_change.count == 0 ? "the engine no longer knows the GPU"
                      : !reply.health_change.saved   ? "the state folder cannot be written"
                                                     : NULL;
    rpc_reply_free(&reply);
    return why;
}

void check_record(struct client *engine, struct check_report *report)
{
    size_t failures = 0, passes = 0;
    const char *why = NULL;

    FOR_EACH(outcome, report->outcomes) {
        const char *problem = why_unrecorded(engine, outcome);
        if (problem == NULL)
            ++*(outcome->cause != CHECK_CAUSE_COUNT ? &failures : &passes);
        else if (why == NULL)
            why = arena_text(&report->arena, problem);
        if (problem == engine->error)
            break;
    }
    if (failures > 0)
        *ARRAY_ADD(&report->arena, &report->notes) =
            "Each failed test is now an incident in `warpgauge health`, until that test passes.";
    if (passes > 0)
        *ARRAY_ADD(&report->arena, &report->notes) = arena_printf(
            &report->arena, "This pass ended %zu incident%s.", passes, passes > 1 ? "s" : "");
    if (why != NULL)
        check_note_unrecorded(report, why);
}

void check_note_unrecorded(struct check_report *report, const char *why)
{
    *ARRAY_ADD(&report->arena, &report->notes) =
        arena_printf(&report->arena, "The node may not remember this result: %s.", why);
}
