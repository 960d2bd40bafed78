/* The public functions that ask an engine. */
#include "lib/table.h"
#include "rpc/client/client.h"

#include <poll.h>

enum {
    STATUS_VERSION = 1,
    MOST_FIELDS = 768,
    SHORTEST_INTERVAL_MS = 10,
    LONGEST_INTERVAL_MS = 86400000
};

static void release(void *client)
{
    client_close(client);
    free(client);
}

static const struct handle_kind engine_kind = {"an engine", release};

/* A refusal leaves the connection open, and any other failure shuts it. */
static warpgauge_result explain(const struct client *client)
{
    struct pollfd hung_up = {.fd = client->fd};

    return guard_fail(poll(&hung_up, 1, 0) == 0 ? WARPGAUGE_REFUSED : WARPGAUGE_UNAVAILABLE, "%s",
                      client->error);
}

/* On success the caller owns *reply. */
static warpgauge_result ask_status(struct client *client, json_t **reply)
{
    json_t *request = guard_allocated(json_pack("{ss}", "command", "status"));

    *reply = client_call_json(client, request, CLIENT_TIMEOUT_NS);
    if (*reply == NULL)
        return explain(client);
    if (json_integer_value(json_object_get(json_object_get(*reply, "status"), "version")) ==
        STATUS_VERSION)
        return WARPGAUGE_OK;
    json_decref(*reply);
    return guard_fail(WARPGAUGE_UNAVAILABLE, "the engine's status is not in version %d",
                      STATUS_VERSION);
}

static warpgauge_result connect_engine(const struct library_call *call)
{
    json_t *reply = NULL;

    if (call->name != NULL && guard_name(call->name, "socket's path") != WARPGAUGE_OK)
        return WARPGAUGE_BAD_ARGUMENT;

    /* The engine drops a client that asks nothing at first, so ask now. */
    struct client *client = xcalloc(1, sizeof(*client));
    warpgauge_result result = client_connect(client, call->name) == CLIENT_CONNECTED
                                  ? ask_status(client, &reply)
                                  : guard_fail(WARPGAUGE_UNAVAILABLE, "%s", client->error);
    if (result != WARPGAUGE_OK) {
        release(client);
        return result;
    }
    json_decref(reply);
    return handle_issue(&engine_kind, client, call);
}

static warpgauge_result watch(const struct library_call *call)
{
    struct client *client = handle_object(&engine_kind, call);

    if (client == NULL)
        return WARPGAUGE_BAD_HANDLE;
    if (guard_names(call, MOST_FIELDS, "field") != WARPGAUGE_OK)
        return WARPGAUGE_BAD_ARGUMENT;
    if (call->interval_ms < SHORTEST_INTERVAL_MS || call->interval_ms > LONGEST_INTERVAL_MS)
        return guard_fail(WARPGAUGE_BAD_ARGUMENT, "the interval must be from %d to %d ms",
                          SHORTEST_INTERVAL_MS, LONGEST_INTERVAL_MS);

    json_t *fields = table_new();
    for (size_t i = 0; i < call->count; i++)
        table_add(fields, table_text_cell(call->names[i]));

    json_t *request = json_pack("{ss so sI}", "command", "watch", "fields", fields, "interval_ms",
                                (json_int_t)call->interval_ms);
    json_t *reply = client_call_json(client, guard_allocated(request), CLIENT_TIMEOUT_NS);
    if (reply == NULL)
        return explain(client);
    json_decref(reply);
    return WARPGAUGE_OK;
}

static json_t *cell(const json_t *object, const char *key)
{
    json_t *value = json_object_get(object, key);

    return json_is_number(value) ? json_incref(value) : table_text_cell(json_string_value(value));
}

static json_t *reading_row(const json_t *status, const json_t *gpu, const json_t *field)
{
    const json_t *reason = json_object_get(field, "reason");

    return json_pack("{so so so so so so so so so so si}", "gpu", cell(gpu, "gpu"), "uuid",
                     cell(gpu, "uuid"), "id", cell(field, "id"), "field", cell(field, "name"),
                     "status", cell(field, "status"), "source", cell(field, "source"), "value",
                     cell(field, "value"), "age_seconds", cell(field, "age_seconds"), "reason",
                     cell(reason, "text"), "remedy", cell(reason, "remedy"), "simulated",
                     json_is_true(json_object_get(status, "simulated")));
}

static warpgauge_result tabulate(const json_t *status, const struct library_call *call)
{
    const json_t *gpus = json_object_get(status, "gpus"), *gpu, *field;
    const json_t *reason = json_object_get(json_object_get(status, "driver"), "reason");
    const char *no_gpu = json_string_value(json_object_get(reason, "text"));
    size_t gpu_at, field_at;

    if (json_array_size(gpus) == 0)
        return guard_fail(WARPGAUGE_NO_VALUE, "the engine has no GPU: %s",
                          no_gpu != NULL ? no_gpu : "it has found none yet");

    json_t *table = table_new();
    json_array_foreach(gpus, gpu_at, gpu) {
        json_array_foreach(json_object_get(gpu, "fields"), field_at, field)
            table_add(table, reading_row(status, gpu, field));
    }
    return table_issue(table, call);
}

static warpgauge_result read_values(const struct library_call *call)
{
    struct client *client = handle_object(&engine_kind, call);
    json_t *reply = NULL;

    if (client == NULL)
        return WARPGAUGE_BAD_HANDLE;

    warpgauge_result result = ask_status(client, &reply);
    if (result == WARPGAUGE_OK) {
        result = tabulate(json_object_get(reply, "status"), call);
        json_decref(reply);
    }
    return result;
}

warpgauge_result warpgauge_connect(const char *socket_path, warpgauge_handle *engine)
{
    return guard_open(connect_engine, &(struct library_call){.name = socket_path, .out = engine});
}

warpgauge_result warpgauge_watch(warpgauge_handle engine, const char *const *fields, size_t count,
                                 uint32_t interval_ms)
{
    const struct library_call call = {
        .handle = engine, .names = fields, .count = count, .interval_ms = interval_ms};

    return guard_run(watch, &call);
}

warpgauge_result warpgauge_read(warpgauge_handle engine, warpgauge_handle *table)
{
    return guard_open(read_values, &(struct library_call){.handle = engine, .out = table});
}
