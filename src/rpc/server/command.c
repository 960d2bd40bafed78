#include "rpc/server/command.h"

#include "base/json_size.h"
#include "codec/json_text.h"
#include "rpc/server/publisher.h"
#include "rpc/server/record_call.h"
#include "rpc/server/subscription.h"

#include <string.h>

enum {
    ANSWER_VERSION = 1,
    MAX_REQUEST_VALUES = 2048, /* a watch of every field on every GPU has 900 */
};

/* Guests may change records too, since those commands check whose each one is. */
enum record_use {
    NO_RECORDS,
    READS_RECORDS,
    CHANGES_RECORDS,
};

static const struct command_row {
    const char *name;
    void (*run)(struct call *call);
    bool for_guests;
    const char *keys[4]; /* besides "command" */
    enum record_use records;
} commands[] = {
    {"status", command_status, true, {"gpus"}, NO_RECORDS},
    {"watch", command_watch, true, {"fields", "interval_ms", "processes", "gpus"}, NO_RECORDS},
    {"round", command_round, true, {NULL}, NO_RECORDS},
    {"usage", command_usage, true, {NULL}, NO_RECORDS},
    {"export", command_export, false, {"counters", "options", "workloads"}, NO_RECORDS},
    {"claim", command_claim, false, {"kind", "piece", "last"}, NO_RECORDS},
    {"fetch", command_fetch, false, {"path"}, NO_RECORDS},
    {"hand_over", command_hand_over, false, {"simulated", "dry_run"}, NO_RECORDS},
    {"pause", command_pause, false, {"gpus", "seconds", "lease"}, NO_RECORDS},
    {"release", command_release, false, {"gpus", "seconds", "lease"}, NO_RECORDS},
    {"resume", command_resume, false, {"gpus"}, NO_RECORDS},
    {"restart", command_restart, false, {"gpus"}, NO_RECORDS},
    {"inject", command_inject, false, {"gpus", "fault"}, NO_RECORDS},
    {"clear_faults", command_clear_faults, false, {"gpus"}, NO_RECORDS},
    {"list_faults", command_list_faults, true, {NULL}, NO_RECORDS},
    {"health", command_health, true, {NULL}, NO_RECORDS},
    {"health_clear", command_health_clear, false, {"names"}, NO_RECORDS},
    {"health_forget", command_health_forget, false, {"names"}, NO_RECORDS},
    {"group_create", command_group_create, true, {"name", "gpus"}, CHANGES_RECORDS},
    {"group_delete", command_group_delete, true, {"id"}, CHANGES_RECORDS},
    {"group_add", command_group_add, true, {"id", "gpus"}, CHANGES_RECORDS},
    {"group_remove", command_group_remove, true, {"id", "gpus"}, CHANGES_RECORDS},
    {"group_list", command_group_list, true, {NULL}, READS_RECORDS},
    {"fieldgroup_create", command_fieldgroup_create, true, {"name", "fields"}, CHANGES_RECORDS},
    {"fieldgroup_delete", command_fieldgroup_delete, true, {"id"}, CHANGES_RECORDS},
    {"fieldgroup_list", command_fieldgroup_list, true, {NULL}, READS_RECORDS},
    {"health_set", command_health_set, true, {"group", "mask", "interval_ms"}, CHANGES_RECORDS},
    {"job_configure", command_job_configure, true, {"group", "interval_ms"}, CHANGES_RECORDS},
    {"job_start", command_job_start, true, {"id", "group"}, CHANGES_RECORDS},
    {"job_stop", command_job_stop, true, {"id", "owner"}, CHANGES_RECORDS},
    {"job_remove", command_job_remove, true, {"id", "owner"}, CHANGES_RECORDS},
    {"job_remove_all", command_job_remove_all, true, {NULL}, CHANGES_RECORDS},
    {"job_report", command_job_report, true, {"id", "owner"}, READS_RECORDS},
    {"job_find", command_job_find, true, {"pid"}, READS_RECORDS},
};

static const struct command_row *find_command(struct call *call)
{
    const char *name = json_string_value(json_object_get(call->request, "command"));

    for (size_t i = 0; name != NULL && i < ARRAY_LEN(commands); i++) {
        if (strcmp(name, commands[i].name) == 0)
            return &commands[i];
    }
    buffer_add(&call->error, "a request is a JSON object whose \"command\" is one of ");
    for (size_t i = 0; i < ARRAY_LEN(commands); i++)
        buffer_printf(&call->error, "%s%s", i == 0 ? "" : ", ", commands[i].name);
    return NULL;
}

static bool takes_key(const struct command_row *command, const char *key)
{
    for (size_t i = 0; i < ARRAY_LEN(command->keys) && command->keys[i] != NULL; i++) {
        if (strcmp(key, command->keys[i]) == 0)
            return true;
    }
    return strcmp(key, "command") == 0;
}

/* A misspelt "gpus" must not come to mean every GPU. */
static bool check_keys(struct call *call, const struct command_row *command)
{
    for (void *at = json_object_iter(call->request); at != NULL;
         at = json_object_iter_next(call->request, at)) {
        const char *key = json_object_iter_key(at);
        if (!takes_key(command, key))
            return refusal_set(&call->refusal, CODE_INVALID, "%s takes no \"%.80s\"", command->name,
                               key);
    }
    return true;
}

static bool check_rights(struct call *call, const struct command_row *command)
{
    const struct peer *peer = &call->session->peer;

    if (command->for_guests || peer->rank != RANK_GUEST)
        return true;
    return refusal_set(&call->refusal, CODE_DENIED,
                       "permission denied: %s is for root, the engine's user and members of its "
                       "--control-group, and you are uid %u",
                       command->name, peer->uid);
}

void call_start(struct call *call, struct session *session, const char *line, size_t length)
{
    json_error_t mistake;

    call->session = session;
    call->engine = session->control->engine;
    call->reply = json_pack("{sb}", "ok", true);
    if (json_count_values(line, length) > MAX_REQUEST_VALUES) {
        buffer_printf(&call->error, "a request may hold %d values at most", MAX_REQUEST_VALUES);
        return;
    }
    call->request = json_loadb(line, length, JSON_REJECT_DUPLICATES | JSON_DECODE_ANY, &mistake);
    if (call->request == NULL) {
        buffer_printf(&call->error, "the request is not JSON: %s", mistake.text);
        return;
    }
    const struct command_row *command = find_command(call);
    if (command == NULL || !check_rights(call, command) || !check_keys(call, command))
        return;
    if (command->records != NO_RECORDS)
        record_call_start(call, command->run, command->records == CHANGES_RECORDS);
    else if (gpu_set_parse(call->engine, json_object_get(call->request, "gpus"), &call->gpus,
                           &call->error))
        command->run(call);
}

json_t *refusal_json(const char *text)
{
    return json_pack("{si sb so}", "version", ANSWER_VERSION, "ok", false, "error",
                     json_text(text));
}

json_t *call_answer(struct call *call)
{
    if (call->refusal.code != NULL)
        buffer_add(&call->error, call->refusal.text);
    json_t *answer =
        call->error.length > 0 ? refusal_json(call->error.data) : json_incref(call->reply);
    json_object_set_new(answer, "version", json_integer(ANSWER_VERSION));
    if (call->refusal.code != NULL)
        json_object_set_new(answer, "code", json_string(call->refusal.code));
    json_decref(call->reply);
    json_decref(call->request);
    buffer_free(&call->error);
    *call = (struct call){0};
    return answer;
}

void session_end(struct session *session)
{
    holds_end_lease(session->control->holds, session);
    subscription_free(session->subscription);
    publisher_free(session->publisher);
    buffer_free(&session->claims);
}
