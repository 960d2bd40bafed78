#include "control/command.h"

#include "base/json_size.h"
#include "control/record_call.h"
#include "control/site.h"
#include "control/subscription.h"
#include "status/json_text.h"

#include <string.h>

enum {
    MAX_REQUEST_VALUES = 2048 /* a watch of every field on every GPU has 900 */
};

static const struct command {
    const char *name;
    void (*run)(struct call *call);
    bool for_guests;
    const char *keys[4]; /* besides "command" */
    bool on_records;
} commands[] = {
    {"status", command_status, true, {"gpus"}, false},
    {"watch", command_watch, true, {"fields", "interval_ms", "processes", "gpus"}, false},
    {"round", command_round, true, {NULL}, false},
    {"usage", command_usage, true, {NULL}, false},
    {"export", command_export, false, {"counters", "options", "workloads"}, false},
    {"claim", command_claim, false, {"kind", "piece", "last"}, false},
    {"fetch", command_fetch, false, {"path"}, false},
    {"pause", command_pause, false, {"gpus", "seconds", "lease"}, false},
    {"release", command_release, false, {"gpus", "seconds", "lease"}, false},
    {"resume", command_resume, false, {"gpus"}, false},
    {"restart", command_restart, false, {"gpus"}, false},
    {"inject", command_inject, false, {"gpus", "fault"}, false},
    {"clear_faults", command_clear_faults, false, {"gpus"}, false},
    {"list_faults", command_list_faults, true, {NULL}, false},
    {"health", command_health, true, {NULL}, false},
    {"health_clear", command_health_clear, false, {"names"}, false},
    {"health_forget", command_health_forget, false, {"names"}, false},
    {"group_create", command_group_create, false, {"name", "gpus"}, true},
    {"group_delete", command_group_delete, false, {"id"}, true},
    {"group_add", command_group_add, false, {"id", "gpus"}, true},
    {"group_remove", command_group_remove, false, {"id", "gpus"}, true},
    {"group_list", command_group_list, true, {NULL}, true},
    {"fieldgroup_create", command_fieldgroup_create, false, {"name", "fields"}, true},
    {"fieldgroup_delete", command_fieldgroup_delete, false, {"id"}, true},
    {"fieldgroup_list", command_fieldgroup_list, true, {NULL}, true},
    {"health_set", command_health_set, false, {"group", "mask", "interval_ms"}, true},
    {"job_configure", command_job_configure, false, {"group", "interval_ms"}, true},
    {"job_start", command_job_start, false, {"id", "group"}, true},
    {"job_stop", command_job_stop, false, {"id"}, true},
    {"job_remove", command_job_remove, false, {"id"}, true},
    {"job_remove_all", command_job_remove_all, false, {NULL}, true},
    {"job_report", command_job_report, true, {"id"}, true},
    {"job_find", command_job_find, true, {"pid"}, true},
};

static const struct command *find_command(struct call *call)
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

static bool takes_key(const struct command *command, const char *key)
{
    for (size_t i = 0; i < ARRAY_LEN(command->keys) && command->keys[i] != NULL; i++) {
        if (strcmp(key, command->keys[i]) == 0)
            return true;
    }
    return strcmp(key, "command") == 0;
}

/* A misspelt "gpus" must not come to mean every GPU. */
static bool check_keys(struct call *call, const struct command *command)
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

static bool check_rights(struct call *call, const struct command *command)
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
    const struct command *command = find_command(call);
    if (command == NULL || !check_rights(call, command) || !check_keys(call, command))
        return;
    if (command->on_records)
        record_call_start(call, command->run, !command->for_guests);
    else if (gpu_set_parse(call->engine, json_object_get(call->request, "gpus"), &call->gpus,
                           &call->error))
        command->run(call);
}

json_t *refusal_json(const char *text)
{
    return json_pack("{sb so}", "ok", false, "error", json_text(text));
}

json_t *call_answer(struct call *call)
{
    if (call->refusal.code != NULL)
        buffer_add(&call->error, call->refusal.text);
    json_t *answer =
        call->error.length > 0 ? refusal_json(call->error.data) : json_incref(call->reply);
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
    site_free(session->site);
    buffer_free(&session->claims);
}
