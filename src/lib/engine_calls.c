/* The public functions that ask an engine. */
#include "base/text.h"
#include "lib/table.h"
#include "rpc/client/client.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_FIELDS = 768,
    SHORTEST_INTERVAL_MS = 10,
    LONGEST_INTERVAL_MS = 86400000
};

struct library_engine {
    struct client client;
    bool shows_parts; /* a program that has not asked for them takes every row for a GPU's */
};

static void release(void *engine)
{
    client_close(&((struct library_engine *)engine)->client);
    free(engine);
}

static const struct handle_kind engine_kind = {"an engine", release};

/* A refusal leaves the connection open, and any other failure shuts it. */
static warpgauge_result explain(const struct client *client)
{
    struct pollfd hung_up = {.fd = client->fd};

    return guard_fail(poll(&hung_up, 1, 0) == 0 ? WARPGAUGE_REFUSED : WARPGAUGE_UNAVAILABLE, "%s",
                      client->error);
}

/* The caller frees the reply, whatever the result. */
static warpgauge_result ask_status(struct client *client, struct rpc_reply *reply)
{
    if (!client_call(client, &(struct rpc_request){.command = RPC_STATUS}, reply,
                     CLIENT_TIMEOUT_NS))
        return explain(client);
    if (reply->status->version == STATUS_FORMAT)
        return WARPGAUGE_OK;
    return guard_fail(WARPGAUGE_UNAVAILABLE, "the engine's status is not in version %d",
                      STATUS_FORMAT);
}

static warpgauge_result connect_engine(const struct library_call *call)
{
    struct rpc_reply reply = {0};

    if (call->name != NULL && guard_name(call->name, "socket's path") != WARPGAUGE_OK)
        return WARPGAUGE_BAD_ARGUMENT;

    /* The engine drops a client that asks nothing at first, so ask now. */
    struct library_engine *engine = xcalloc(1, sizeof(*engine));
    struct client *client = &engine->client;
    warpgauge_result result = client_connect(client, call->name) == CLIENT_CONNECTED
                                  ? ask_status(client, &reply)
                                  : guard_fail(WARPGAUGE_UNAVAILABLE, "%s", client->error);
    rpc_reply_free(&reply);
    if (result == WARPGAUGE_OK)
        return handle_issue(&engine_kind, engine, call);
    release(engine);
    return result;
}

/* With no entities, it watches every GPU. */
static warpgauge_result watch(struct library_engine *engine, const struct library_call *call,
                              entity_refs entities)
{
    struct rpc_request request = {
        .command = RPC_WATCH, .watch = {.entities = entities, .interval_ms = call->interval_ms}};
    struct arena arena = {0};

    if (guard_names(call->names, call->count, MOST_FIELDS, "field") != WARPGAUGE_OK)
        return WARPGAUGE_BAD_ARGUMENT;
    if (call->interval_ms < SHORTEST_INTERVAL_MS || call->interval_ms > LONGEST_INTERVAL_MS)
        return guard_fail(WARPGAUGE_BAD_ARGUMENT, "the interval must be from %d to %d ms",
                          SHORTEST_INTERVAL_MS, LONGEST_INTERVAL_MS);
    for (size_t i = 0; i < call->count; i++) {
        char name[WARPGAUGE_TEXT_SIZE];
        TEXT_COPY(name, call->names[i]);
        text_make_printable(name);
        *ARRAY_ADD(&arena, &request.watch.fields) = scalar_text(arena_text(&arena, name));
    }
    bool is_granted = client_call(&engine->client, &request, NULL, CLIENT_TIMEOUT_NS);
    arena_free(&arena);
    if (!is_granted)
        return explain(&engine->client);
    engine->shows_parts = entities.count > 0;
    return WARPGAUGE_OK;
}

static warpgauge_result watch_gpus(const struct library_call *call)
{
    struct library_engine *engine = handle_object(&engine_kind, call);

    return engine != NULL ? watch(engine, call, (entity_refs){0}) : WARPGAUGE_BAD_HANDLE;
}

static bool parse_entity(const char *name, struct entity_ref *ref)
{
    const char *id = entity_kind_by_prefix(name, &ref->kind);

    ref->id = ENTITY_EVERY;
    return (id != NULL && strcmp(id, "*") == 0) || entity_ref_parse(name, ref);
}

static warpgauge_result watch_entities(const struct library_call *call)
{
    struct library_engine *engine = handle_object(&engine_kind, call);
    struct entity_ref refs[RPC_MAX_ENTITIES];

    if (engine == NULL)
        return WARPGAUGE_BAD_HANDLE;
    if (guard_names(call->entities, call->entity_count, ARRAY_LEN(refs), "entity name") !=
        WARPGAUGE_OK)
        return WARPGAUGE_BAD_ARGUMENT;
    for (size_t i = 0; i < call->entity_count; i++) {
        if (!parse_entity(call->entities[i], &refs[i]))
            return guard_fail(WARPGAUGE_BAD_ARGUMENT,
                              "\"%s\" is not an entity, such as gpu:0, instance:1 or instance:*",
                              call->entities[i]);
    }
    return watch(engine, call, (entity_refs){.items = refs, .count = call->entity_count});
}

static const char *const reading_columns[] = {
    "gpu",    "uuid",  "entity",      "entity_uuid", "id",     "field",     "status",
    "source", "value", "age_seconds", "reason",      "remedy", "simulated", NULL};

struct gpu_rows {
    struct table *table;
    const struct doc_gpu *gpu;
    bool simulated;
};

static void add_rows(const struct gpu_rows *rows, struct entity_ref entity, const char *uuid,
                     const doc_fields *fields)
{
    char name[ENTITY_TEXT_SIZE];

    entity_ref_format(entity, name);
    FOR_EACH(field, *fields) {
        const struct doc_reason *why = field->reason;
        const struct scalar cells[] = {
            scalar_integer(doc_gpu_id(rows->gpu)),
            scalar_text(rows->gpu->card.uuid),
            scalar_text(name),
            scalar_text(uuid),
            scalar_integer(field->id),
            scalar_text(field->name),
            scalar_text(status_name(field->status)),
            scalar_text(field->source != SOURCE_COUNT ? source_name(field->source) : NULL),
            field->value,
            field->age_seconds.known ? scalar_real(field->age_seconds.value) : (struct scalar){0},
            scalar_text(why != NULL ? why->text : NULL),
            scalar_text(why != NULL ? why->remedy : NULL),
            scalar_integer(rows->simulated)};
        _Static_assert(ARRAY_LEN(cells) + 1 == ARRAY_LEN(reading_columns), "a column has no cell");
        table_add(rows->table, cells);
    }
}

static void add_parts(const struct gpu_rows *rows)
{
    FOR_EACH(instance, rows->gpu->instances) {
        add_rows(rows, (struct entity_ref){ENTITY_GPU_INSTANCE, instance->entity}, instance->uuid,
                 &instance->fields);
        FOR_EACH(part, instance->compute_instances)
            add_rows(rows, (struct entity_ref){ENTITY_COMPUTE_INSTANCE, part->entity}, part->uuid,
                     &part->fields);
    }
    FOR_EACH(link, rows->gpu->links)
        add_rows(rows, (struct entity_ref){ENTITY_LINK, link->entity}, NULL, &link->fields);
}

static warpgauge_result tabulate(const struct doc_status *status, bool shows_parts,
                                 const struct library_call *call)
{
    if (status->gpus.count == 0)
        return guard_fail(WARPGAUGE_NO_VALUE, "the engine has no GPU: %s",
                          status->driver.reason != NULL ? status->driver.reason->text
                                                        : "it has found none yet");

    struct table *table = table_new(reading_columns);
    FOR_EACH(gpu, status->gpus) {
        const struct gpu_rows rows = {table, gpu, status->simulated};
        add_rows(&rows, (struct entity_ref){ENTITY_GPU, doc_gpu_id(gpu)}, gpu->card.uuid,
                 &gpu->fields);
        if (shows_parts)
            add_parts(&rows);
    }
    return table_issue(table, call);
}

static warpgauge_result read_values(const struct library_call *call)
{
    struct library_engine *engine = handle_object(&engine_kind, call);
    struct rpc_reply reply;

    if (engine == NULL)
        return WARPGAUGE_BAD_HANDLE;

    warpgauge_result result = ask_status(&engine->client, &reply);
    if (result == WARPGAUGE_OK)
        result = tabulate(reply.status, engine->shows_parts, call);
    rpc_reply_free(&reply);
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

    return guard_run(watch_gpus, &call);
}

warpgauge_result warpgauge_watch_entities(warpgauge_handle engine, const char *const *entities,
                                          size_t entity_count, const char *const *fields,
                                          size_t count, uint32_t interval_ms)
{
    const struct library_call call = {.handle = engine,
                                      .names = fields,
                                      .count = count,
                                      .entities = entities,
                                      .entity_count = entity_count,
                                      .interval_ms = interval_ms};

    return guard_run(watch_entities, &call);
}

warpgauge_result warpgauge_read(warpgauge_handle engine, warpgauge_handle *table)
{
    return guard_open(read_values, &(struct library_call){.handle = engine, .out = table});
}
