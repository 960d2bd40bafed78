/* Starting, stopping, reporting and removing jobs. */
#include "rpc/server/record_call.h"

#include <inttypes.h>

enum {
    MIN_INTERVAL_MS = 100,
    MAX_INTERVAL_MS = 3600000,
};

static struct jobs *jobs_of(const struct call *call)
{
    return records_of(call)->jobs;
}

static bool take_id(struct call *call)
{
    return job_name_make(json_string_value(json_object_get(call->request, "id")), asker_of(call),
                         &call->job, &call->refusal);
}

/* Sets call->job to a job that exists. */
static bool find_job(struct call *call)
{
    if (!take_id(call))
        return false;
    if (json_object_get(call->request, "owner") == NULL)
        return jobs_resolve(jobs_of(call), &call->job, &call->refusal);
    return call_integer(call, "owner", OPERATORS, UINT32_MAX, &call->job.owner) &&
           jobs_check_known(jobs_of(call), &call->job, &call->refusal);
}

static bool find_own_job(struct call *call)
{
    return find_job(call) && owner_check(call->job.owner, asker_of(call), "job", &call->refusal);
}

static bool is_settled(struct call *call, bool late)
{
    return late || jobs_is_settled(jobs_of(call), &call->job);
}

void command_job_configure(struct call *call)
{
    struct group *group = call_group(call, "group");
    int64_t interval_ms = 0;

    if (group == NULL ||
        !call_optional_integer(call, "interval_ms", MIN_INTERVAL_MS, MAX_INTERVAL_MS, &interval_ms))
        return;
    /* Prologs send this as a matter of course, and a user's must not fail for it. */
    if (interval_ms == 0 && asker_of(call) != OPERATORS && asker_of(call) != group_owner(group))
        return;
    if (call_own_group(call, "group") != NULL)
        group_set_job_interval(group, interval_ms > 0 ? interval_allowed_ms(call, interval_ms) : 0);
}

void command_job_start(struct call *call)
{
    struct group *group = call_group(call, "group");

    if (group != NULL && take_id(call) &&
        jobs_start(jobs_of(call), &call->job, group, &call->refusal))
        call->steps.wait = is_settled;
}

void command_job_stop(struct call *call)
{
    if (!find_own_job(call))
        return;
    jobs_stop(jobs_of(call), &call->job);
    call->steps.wait = is_settled;
}

void command_job_remove(struct call *call)
{
    if (find_own_job(call))
        jobs_remove(jobs_of(call), &call->job);
}

void command_job_remove_all(struct call *call)
{
    jobs_remove_all(jobs_of(call), asker_of(call));
}

static bool has_report(struct call *call, bool late)
{
    json_t *report;

    if (!is_settled(call, late))
        return false;
    if (!jobs_report(jobs_of(call), &call->job, &report, &call->refusal)) {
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
    if (!find_job(call))
        return;
    /* A guest is not to set the pace of driver calls. */
    if (asker_of(call) == OPERATORS)
        jobs_refresh(jobs_of(call), &call->job);
    call->steps.wait = has_report;
}

void command_job_find(struct call *call)
{
    int64_t pid;

    if (!call_integer(call, "pid", 1, UINT32_MAX, &pid))
        return;
    if (jobs_find_pid(jobs_of(call), pid, &call->job))
        json_object_set_new(owner_write(call->reply, call->job.owner), "id",
                            json_string(call->job.id));
    else
        refusal_set(&call->refusal, CODE_NOT_FOUND,
                    "no job has seen process %" PRId64 "; processes are recorded only during jobs",
                    pid);
}
