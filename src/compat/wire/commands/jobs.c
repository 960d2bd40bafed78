/* Jobs and processes. Each request is one of the control protocol's, which checks whose job it is.
 */
#include "base/text.h"
#include "compat/wire/commands/job_stats.h"
#include "compat/wire/groups.h"
#include "compat/wire/handlers.h"
#include "compat/wire/internal.h"

#include <string.h>

#define PATIENCE_NS (10 * SECOND)

/* Processes are recorded only during jobs. All of one owner's watches share this one. */
#define PROCESS_JOB "dcgm-process-watch"

enum {
    LEAST_INTERVAL_MS = 100,
    MOST_INTERVAL_MS = 3600000,
};

struct job_call {
    struct session session;
    struct call call;
    int (*then)(struct wire_call *call, const struct rpc_reply *reply); /* or NULL */
};

static void release(struct wire_call *call)
{
    call_abandon(&((struct job_call *)call->state)->call);
}

static int resume(struct wire_call *call, bool late)
{
    struct job_call *inner = call->state;

    if (inner->call.finish != NULL && !inner->call.finish(&inner->call, late))
        return DCGM_ST_PENDING;
    if (inner->call.refusal.code == CODE_NOT_FOUND)
        return DCGM_ST_NO_DATA;
    if (inner->call.refusal.code != CODE_NONE)
        return wire_status_of(&inner->call.refusal);
    return inner->then != NULL ? inner->then(call, &inner->call.reply) : DCGM_ST_OK;
}

static int ask(struct wire_call *call, const struct rpc_request *request,
               int (*then)(struct wire_call *call, const struct rpc_reply *reply))
{
    struct job_call *inner = call->state = arena_alloc(&call->arena, 1, sizeof(*inner));

    inner->session =
        (struct session){.control = call->client->control, .peer = wire_control_peer(call->client)};
    inner->then = then;
    call->release = release;
    call_start_typed(&inner->call, &inner->session, request);
    return wire_wait(call, resume, PATIENCE_NS);
}

/* NULL, which the service refuses, if it is not UTF-8. */
static const char *id_of(struct wire_call *call, const char bytes[64])
{
    const char *id = arena_printf(&call->arena, "%.64s", bytes);

    return text_is_utf8(id) ? id : NULL;
}

static int ask_of_job(struct wire_call *call, enum rpc_command command,
                      int (*then)(struct wire_call *call, const struct rpc_reply *reply))
{
    const struct wire_job *body = call->body;

    return ask(call, &(struct rpc_request){.command = command, .job.id = id_of(call, body->id)},
               then);
}

static bool find_own(const struct wire_call *call, const char *id, struct job_name *out)
{
    return job_name_make(id, call->client->asker, out, &(struct refusal){0}) &&
           jobs_check_known(call->records->jobs, out, &(struct refusal){0});
}

/* Whoever removed them, so that the list stays as short as the engine's. */
static int forget_removed(struct wire_call *call, const struct rpc_reply *reply)
{
    struct job_name name;

    (void)reply;
    FOR_EACH_ENTRY(job, call->client->started_jobs) {
        if (!find_own(call, job->key, &name))
            text_map_remove(&call->client->started_jobs, job->key);
    }
    return DCGM_ST_OK;
}

static int note_start(struct wire_call *call, const struct rpc_reply *reply)
{
    const struct wire_job *body = call->body;

    if (call->client->is_embedded)
        text_map_add(&call->client->started_jobs, id_of(call, body->id));
    return forget_removed(call, reply);
}

int wire_handle_job_start(struct wire_call *call)
{
    const struct wire_job *body = call->body;
    struct group *group;
    int status = wire_group_find(call, body->group, &group);

    if (status != DCGM_ST_OK)
        return status;
    return ask(call,
               &(struct rpc_request){.command = RPC_JOB_START,
                                     .group.id = group_id(group),
                                     .job.id = id_of(call, body->id)},
               note_start);
}

int wire_handle_job_stop(struct wire_call *call)
{
    return ask_of_job(call, RPC_JOB_STOP, NULL);
}

int wire_handle_job_remove(struct wire_call *call)
{
    return ask_of_job(call, RPC_JOB_REMOVE, forget_removed);
}

/* An embedded program means its own, and not those of the node's scheduler. */
int wire_handle_job_remove_all(struct wire_call *call)
{
    struct wire_client *client = call->client;
    struct job_name name;

    if (!client->is_embedded)
        return ask(call, &(struct rpc_request){.command = RPC_JOB_REMOVE_ALL}, NULL);
    FOR_EACH_ENTRY(job, client->started_jobs) {
        if (find_own(call, job->key, &name))
            jobs_remove(call->records->jobs, &name);
    }
    text_map_free(&client->started_jobs);
    return DCGM_ST_OK;
}

static int give_job(struct wire_call *call, const struct rpc_reply *reply)
{
    job_stats_write(reply->report, &call->arena, &((struct wire_job_stats *)call->body)->stats);
    return DCGM_ST_OK;
}

int wire_handle_job_stats(struct wire_call *call)
{
    const struct wire_job_stats *body = call->body;

    if (body->stats.version != dcgmJobInfo_version3)
        return DCGM_ST_VER_MISMATCH;
    return ask(call,
               &(struct rpc_request){.command = RPC_JOB_REPORT, .job.id = id_of(call, body->id)},
               give_job);
}

static struct job_name process_job(const struct wire_client *client)
{
    struct job_name name;

    job_name_make(PROCESS_JOB, client->asker, &name, &(struct refusal){0});
    return name;
}

static int answer_once_settled(struct wire_call *call, bool late)
{
    struct job_name name = process_job(call->client);

    return late || jobs_is_settled(call->records->jobs, &name) ? DCGM_ST_OK : DCGM_ST_PENDING;
}

static int watch_processes(struct wire_call *call)
{
    struct job_name name = process_job(call->client);
    struct refusal why = {0};

    if (!jobs_start_unsaved(call->records->jobs, &name,
                            groups_find(call->records->groups, GROUP_ALL_GPUS, &why), &why) &&
        why.code != CODE_DUPLICATE)
        return wire_status_of(&why);
    call->client->watches_processes = true;
    return wire_wait(call, answer_once_settled, PATIENCE_NS);
}

void wire_processes_end(struct wire_client *client)
{
    struct job_name name = process_job(client);
    struct jobs *jobs = client->watches_processes ? client->control->records->jobs : NULL;

    if (jobs == NULL || client->persists)
        return;
    for (const struct wire_client *other = LIST_FIRST(&client->server->clients); other != NULL;
         other = LIST_NEXT(other, link)) {
        if (other != client && other->watches_processes && other->asker == client->asker)
            return;
    }
    if (jobs_check_known(jobs, &name, &(struct refusal){0}))
        jobs_remove(jobs, &name);
}

int wire_handle_watch_predefined(struct wire_call *call)
{
    const struct wire_watch_predefined *body = call->body;
    struct group *group;
    int status = wire_group_find(call, body->group, &group);

    if (body->version != WIRE_PREDEFINED_VERSION)
        return DCGM_ST_VER_MISMATCH;
    if (status != DCGM_ST_OK)
        return status;
    if (body->type == DCGM_WATCH_PREDEF_PID)
        return watch_processes(call);
    if (body->type != DCGM_WATCH_PREDEF_JOB)
        return DCGM_ST_BADPARAM;
    /* A job watches what it needs by itself. Another's group keeps its interval. */
    if (!wire_group_is_own(call->client, group))
        return DCGM_ST_OK;
    int64_t interval_ms =
        min_i64(max_i64(body->interval_us / 1000, LEAST_INTERVAL_MS), MOST_INTERVAL_MS);
    return ask(
        call,
        &(struct rpc_request){.command = RPC_JOB_CONFIGURE,
                              .group = {.id = group_id(group),
                                        .interval_ms = body->interval_us > 0 ? interval_ms : 0}},
        NULL);
}

static int give_process(struct wire_call *call, const struct rpc_reply *reply)
{
    struct wire_pid_info *body = call->body;
    uint32_t gpus;
    int status = wire_group_gpus(call, body->group, &gpus);

    if (status != DCGM_ST_OK)
        return status;
    return process_stats_write(reply->report, gpus, &call->arena, &body->info) ? DCGM_ST_OK
                                                                               : DCGM_ST_NO_DATA;
}

int wire_handle_pid_info(struct wire_call *call)
{
    const struct wire_pid_info *body = call->body;
    struct job_name name = process_job(call->client);
    uint32_t gpus;
    int status = wire_group_gpus(call, body->group, &gpus);

    if (body->info.version != dcgmPidInfo_version2)
        return DCGM_ST_VER_MISMATCH;
    if (status != DCGM_ST_OK)
        return status;
    /* If no job has seen it yet, the fresh readings of the watch's report may. */
    if (!jobs_find_pid(call->records->jobs, body->info.pid, &name))
        name = process_job(call->client);
    return ask(call,
               &(struct rpc_request){
                   .command = RPC_JOB_REPORT,
                   .job = {arena_text(&call->arena, name.id), integer_if(true, name.owner)}},
               give_process);
}
