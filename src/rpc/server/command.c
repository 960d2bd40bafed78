#include "rpc/server/command.h"

#include "codec/protocol.h"
#include "model/documents/job_figures.h"
#include "outputs/publisher/publisher.h"
#include "rpc/server/record_call.h"
#include "rpc/server/stream.h"
#include "rpc/server/subscription.h"

/* Guests may change records too, since those commands check whose each one is. */
enum record_use {
    NO_RECORDS,
    READS_RECORDS,
    CHANGES_RECORDS,
};

static const struct command_row {
    void (*run)(struct call *call);
    bool for_guests;
    enum record_use records;
} commands[RPC_COMMAND_COUNT] = {
    [RPC_STATUS] = {command_status, true, NO_RECORDS},
    [RPC_WATCH] = {command_watch, true, NO_RECORDS},
    [RPC_ROUND] = {command_round, true, NO_RECORDS},
    [RPC_STREAM] = {command_stream, true, NO_RECORDS},
    [RPC_USAGE] = {command_usage, true, NO_RECORDS},
    [RPC_EXPORT] = {command_export, false, NO_RECORDS},
    [RPC_CLAIM] = {command_claim, false, NO_RECORDS},
    [RPC_FETCH] = {command_fetch, false, NO_RECORDS},
    [RPC_HAND_OVER] = {command_hand_over, false, NO_RECORDS},
    [RPC_PAUSE] = {command_pause, false, NO_RECORDS},
    [RPC_RELEASE] = {command_release, false, NO_RECORDS},
    [RPC_RESUME] = {command_resume, false, NO_RECORDS},
    [RPC_RESTART] = {command_restart, false, NO_RECORDS},
    [RPC_INJECT] = {command_inject, false, NO_RECORDS},
    [RPC_CLEAR_FAULTS] = {command_clear_faults, false, NO_RECORDS},
    [RPC_LIST_FAULTS] = {command_list_faults, true, NO_RECORDS},
    [RPC_HEALTH] = {command_health, true, NO_RECORDS},
    [RPC_HEALTH_CLEAR] = {command_health_clear, false, NO_RECORDS},
    [RPC_HEALTH_FORGET] = {command_health_forget, false, NO_RECORDS},
    [RPC_HEALTH_TESTED] = {command_health_tested, false, NO_RECORDS},
    [RPC_HISTORY] = {command_history, true, NO_RECORDS},
    [RPC_INCIDENTS] = {command_incidents, true, NO_RECORDS},
    [RPC_INCIDENT] = {command_incident, true, NO_RECORDS},
    [RPC_GROUP_CREATE] = {command_group_create, true, CHANGES_RECORDS},
    [RPC_GROUP_DELETE] = {command_group_delete, true, CHANGES_RECORDS},
    [RPC_GROUP_ADD] = {command_group_add, true, CHANGES_RECORDS},
    [RPC_GROUP_REMOVE] = {command_group_remove, true, CHANGES_RECORDS},
    [RPC_GROUP_LIST] = {command_group_list, true, READS_RECORDS},
    [RPC_FIELDGROUP_CREATE] = {command_fieldgroup_create, true, CHANGES_RECORDS},
    [RPC_FIELDGROUP_DELETE] = {command_fieldgroup_delete, true, CHANGES_RECORDS},
    [RPC_FIELDGROUP_LIST] = {command_fieldgroup_list, true, READS_RECORDS},
    [RPC_HEALTH_SET] = {command_health_set, true, CHANGES_RECORDS},
    [RPC_POLICY_SET] = {command_policy_set, false, CHANGES_RECORDS},
    [RPC_POLICY_GET] = {command_policy_get, true, READS_RECORDS},
    [RPC_JOB_CONFIGURE] = {command_job_configure, true, CHANGES_RECORDS},
    [RPC_JOB_START] = {command_job_start, true, CHANGES_RECORDS},
    [RPC_JOB_STOP] = {command_job_stop, true, CHANGES_RECORDS},
    [RPC_JOB_REMOVE] = {command_job_remove, true, CHANGES_RECORDS},
    [RPC_JOB_REMOVE_ALL] = {command_job_remove_all, true, CHANGES_RECORDS},
    [RPC_JOB_REPORT] = {command_job_report, true, READS_RECORDS},
    [RPC_JOB_FIND] = {command_job_find, true, READS_RECORDS},
};

static bool check_rights(struct call *call)
{
    const struct peer *peer = &call->session->peer;
    enum rpc_command command = call->request.command;
    /* DCGM's port lets anyone watch, and that is all that an exporter on another host does. */
    bool exports = command == RPC_EXPORT || command == RPC_CLAIM || command == RPC_FETCH;

    if (commands[command].for_guests || peer->rank != RANK_GUEST ||
        (exports && peer_is_remote_guest(peer)))
        return true;
    buffer_clear(&call->error);
    if (peer_is_remote_guest(peer))
        return refusal_set(&call->refusal, CODE_DENIED,
                           "permission denied: %s is for the addresses in the engine's "
                           "--dcgm-trust, and yours is %s",
                           rpc_command_name(command), peer->address);
    return refusal_set(&call->refusal, CODE_DENIED,
                       "permission denied: %s is for root, the engine's user and members of its "
                       "--control-group, and you are uid %u",
                       rpc_command_name(command), peer->uid);
}

static void run(struct call *call, struct session *session, bool fits)
{
    call->session = session;
    call->engine = session->control->engine;
    if (call->request.command == RPC_COMMAND_COUNT || !check_rights(call))
        return;

    const struct command_row *command = &commands[call->request.command];
    if (!fits)
        call->refusal.code = CODE_INVALID;
    else if (command->records != NO_RECORDS)
        record_call_start(call, command->run, command->records == CHANGES_RECORDS);
    else if (gpu_set_parse(call->engine, &call->request.gpus, &call->gpus, &call->error))
        command->run(call);
}

void call_start(struct call *call, struct session *session, const char *line, size_t length)
{
    run(call, session,
        rpc_read_request(line, length, &call->reply.arena, &call->request, &call->error));
}

void call_start_typed(struct call *call, struct session *session, const struct rpc_request *request)
{
    call->request = *request;
    run(call, session, true);
}

void call_start_push(struct call *call, struct session *session)
{
    call->session = session;
    call->engine = session->control->engine;
    call->request.command = RPC_STREAM;
    stream_start_push(call);
}

static void hide_names_in(doc_usages *usages)
{
    FOR_EACH(usage, *usages) {
        FOR_EACH(process, job_processes(usage)->list)
            process->name[0] = '\0';
    }
}

/* They may be whole command lines, and the port has no password. */
static void hide_process_names(struct rpc_reply *reply)
{
    if (reply->status != NULL)
        doc_hide_process_names(reply->status);
    if (reply->report != NULL) {
        hide_names_in(&reply->report->gpus);
        hide_names_in(&reply->report->instances);
    }
}

void call_answer(struct call *call, struct buffer *out)
{
    if (peer_is_remote_guest(&call->session->peer))
        hide_process_names(&call->reply);
    buffer_add(&call->error, call->refusal.text);
    call->reply.ok = call->error.length == 0;
    call->reply.error = call->error.data;
    call->reply.code = call->refusal.code;
    rpc_write_reply(call->request.command, &call->reply, out);
    call_abandon(call);
}

void call_abandon(struct call *call)
{
    rpc_reply_free(&call->reply);
    buffer_free(&call->error);
    *call = (struct call){0};
}

void session_end(struct session *session)
{
    holds_end_lease(session->control->holds, session);
    stream_end(session);
    subscription_free(session->subscription);
    publisher_free(session->publisher);
    buffer_free(&session->claims);
}
