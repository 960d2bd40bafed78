/* history, incidents and incident; and what the recorder needs from the rest of the server. */
#include "rpc/server/recorder.h"
#include "services/findings/allocation.h"
#include "services/findings/findings.h"
#include "services/incidents/incidents.h"
#include "services/incidents/telling.h"
#include "services/jobs/records.h"

static void add_holders(void *story, const struct holder_list *list)
{
    FOR_EACH(pod, list->pods) {
        const struct claim *claim = &pod->claim;
        story_add_holder(
            story, &(struct doc_holder){claim->pod, claim->namespace, claim->container, NULL});
    }
    FOR_EACH(job, list->jobs)
        story_add_holder(story, &(struct doc_holder){.job = *job});
}

static void list_holders(void *context, const struct gpu *gpu, struct story *story)
{
    const struct control *control = context;
    struct job_name job;

    publishers_list_holders(&control->publishers, gpu, add_holders, story);
    FOR_EACH(process, story->doc.processes) {
        if (jobs_find_pid(control->records->jobs, process->pid, &job))
            story_add_holder(story, &(struct doc_holder){.job = job.id});
    }
}

static void add_allocation(void *job, const struct holder_list *list)
{
    allocation_add(job, list);
}

static void find_allocation(void *context, const struct gpu *gpu, struct job_identity *job)
{
    const struct control *control = context;

    publishers_list_holders(&control->publishers, gpu, add_allocation, job);
}

void recorder_start(struct control *control, const char *state_folder)
{
    control->history = history_new(control->engine, state_folder);
    control->incidents = incidents_new(control->loop, control->engine, control->history,
                                       state_folder, (struct holder_source){list_holders, control});
    findings_start(control->engine, control->history,
                   (struct allocation_source){find_allocation, control});
}

void recorder_stop(struct control *control)
{
    if (control->history == NULL)
        return;
    findings_stop(control->engine);
    incidents_free(control->incidents);
    history_free(control->history);
    control->incidents = NULL;
    control->history = NULL;
}

static bool has_recorder(struct call *call)
{
    return call->session->control->history != NULL ||
           refusal_set(&call->refusal, CODE_NOT_FOUND, NO_RECORDER);
}

void command_history(struct call *call)
{
    if (!has_recorder(call))
        return;
    call->reply.history = history_answer(&call->reply.arena, call->session->control->history,
                                         &call->request.history, NULL, &call->error);
    if (call->reply.history == NULL)
        call->refusal.code = CODE_INVALID;
}

void command_incidents(struct call *call)
{
    if (has_recorder(call))
        call->reply.incidents = stories_describe(
            &call->reply.arena, incidents_stories(call->session->control->incidents));
}

void command_incident(struct call *call)
{
    if (!has_recorder(call))
        return;
    const struct story *story =
        incidents_find(call->session->control->incidents, call->request.incident.id);
    if (story != NULL)
        call->reply.incidents = story_describe(&call->reply.arena, story);
    else
        refusal_set(&call->refusal, CODE_NOT_FOUND, NO_INCIDENT);
}
