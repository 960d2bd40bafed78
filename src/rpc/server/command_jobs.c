/* Starting, stopping, reporting and removing jobs. */
#include "rpc/server/record_call.h"

#include <inttypes.h>

static struct jobs *jobs_of(const struct call *call)
{
    return records_of(call)->jobs;
}

static bool take_id(struct call *call)
{
    return job_name_make(call->request.job.id, asker_of(call), &call->job, &call->refusal);
}

/* Sets call->job to a job that exists. */
static bool find_job(struct call *call)
{
    if (!take_id(call))
        return false;
    if (!call->request.job.owner.known)
        return jobs_resolve(jobs_of(call), &call->job, &call->refusal);
    call->job.owner = call->request.job.owner.value;
    return jobs_check_known(jobs_of(call), &call->job, &call->refusal);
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
    struct group *group = call_group(call);
    int64_t interval_ms = call->request.group.interval_ms;

    if (group == NULL)
        return;
    /* Prologs send this as a matter of course, and a user's must not fail for it. */
    if (interval_ms == 0 && asker_of(call) != OPERATORS && asker_of(call) != group_owner(group))
        return;
    if (call_own_group(call) != NULL)
        group_set_job_interval(group, interval_ms > 0 ? interval_allowed_ms(call, interval_ms) : 0);
}

void command_job_start(struct call *call)
{
    struct group *group = call_group(call);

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
    if (!is_settled(call, late))
        return false;
    if (!jobs_report(jobs_of(call), &call->job, &call->reply.arena, &call->reply.report,
                     &call->refusal)) {
        if (late)
            refusal_set(&call->refusal, CODE_UNAVAILABLE, "the disk has not answered in time");
        return late;
    }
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
    int64_t pid = call->request.job.pid;

    if (!jobs_find_pid(jobs_of(call), pid, &call->job)) {
        refusal_set(&call->refusal, CODE_NOT_FOUND,
                    "no job has seen process %" PRId64 "; processes are recorded only during jobs",
                    pid);
        return;
    }
    call->reply.job.id = call->job.id;
    call->reply.job.owner = owner_uid(call->job.owner);
}
