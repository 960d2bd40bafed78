/* Starting, stopping, reporting and removing jobs. */
#include "control/record_call.h"

#include <inttypes.h>

enum {
    MIN_INTERVAL_MS = 100,
    MAX_INTERVAL_MS = 3600000,
};

static const char *id_in(const struct call *call)
{
    return json_string_value(json_object_get(call->request, "id"));
}

static bool is_settled(struct call *call, bool late)
{
    return late || jobs_is_settled(records_of(call)->jobs, id_in(call));
}

void command_job_configure(struct call *call)
{
    struct group *group = call_group(call, "group");
    int64_t interval_ms = 0;

    if (group != NULL &&
        call_optional_integer(call, "interval_ms", MIN_INTERVAL_MS, MAX_INTERVAL_MS, &interval_ms))
        group_set_job_interval(group, interval_ms);
}

void command_job_start(struct call *call)
{
    const struct group *group = call_group(call, "group");

    if (group != NULL && jobs_start(records_of(call)->jobs, id_in(call), group, &call->refusal))
        call->steps.wait = is_settled;
}

void command_job_stop(struct call *call)
{
    if (jobs_stop(records_of(call)->jobs, id_in(call), &call->refusal))
        call->steps.wait = is_settled;
}

void command_job_remove(struct call *call)
{
    jobs_remove(records_of(call)->jobs, id_in(call), &call->refusal);
}

void command_job_remove_all(struct call *call)
{
    jobs_remove_all(records_of(call)->jobs);
}

static bool has_report(struct call *call, bool late)
{
    json_t *report;

    if (!is_settled(call, late))
        return false;
    if (!jobs_report(records_of(call)->jobs, id_in(call), &report, &call->refusal)) {
        if (late)
            refusal_set(&call->refusal, CODE_UNAVAILABLE, "the disk has not answered in time");
        return late;
    }
    if (report != NULL)
        json_object_set_new(call->reply, "report", report);
    return true;
}

void command_job_report(struct call *call)
{
    /* A guest is not to set the pace of driver calls. */
    if (call->session->peer.rank != RANK_GUEST)
        jobs_refresh(records_of(call)->jobs, id_in(call));
    call->steps.wait = has_report;
}

void command_job_find(struct call *call)
{
    int64_t pid;

    if (!call_integer(call, "pid", 1, UINT32_MAX, &pid))
        return;
    const char *id = jobs_find_pid(records_of(call)->jobs, pid);
    if (id != NULL)
        json_object_set_new(call->reply, "id", json_string(id));
    else
        refusal_set(&call->refusal, CODE_NOT_FOUND,
                    "no job has seen process %" PRId64 "; processes are recorded only during jobs",
                    pid);
}
