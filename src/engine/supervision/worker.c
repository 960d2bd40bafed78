#include "base/text.h"
#include "engine/supervision/supervisor.h"
#include "model/fields/catalog_fields.h"

#include <stdlib.h>

struct queued_request {
    struct request request;
    STAILQ_ENTRY(queued_request) later;
};

struct worker *worker_new(struct supervisor *supervisor, enum worker_kind kind, int owner,
                          int64_t now_ns)
{
    struct worker *worker = xcalloc(1, sizeof(*worker));

    *worker = (struct worker){supervisor, kind, owner, .since_ns = now_ns};
    STAILQ_INIT(&worker->queue);
    LIST_INSERT_HEAD(&supervisor->workers, worker, siblings);
    return worker;
}

static void drop_first_request(struct worker *worker)
{
    struct queued_request *first = STAILQ_FIRST(&worker->queue);

    STAILQ_REMOVE_HEAD(&worker->queue, later);
    free(first);
}

void worker_free(struct worker *worker)
{
    while (!STAILQ_EMPTY(&worker->queue))
        drop_first_request(worker);
    if (worker->link != NULL)
        worker->supervisor->host->forget(worker);
    LIST_REMOVE(worker, siblings);
    free(worker);
}

static bool try_to_send(struct worker *worker, const struct request *request)
{
    return worker->state == WORKER_RUNNING && worker->supervisor->host->send(worker, request);
}

void worker_flush(struct worker *worker)
{
    while (!STAILQ_EMPTY(&worker->queue) &&
           try_to_send(worker, &STAILQ_FIRST(&worker->queue)->request))
        drop_first_request(worker);
}

static void send_in_order(struct worker *worker, const struct request *request)
{
    if (STAILQ_EMPTY(&worker->queue) && try_to_send(worker, request))
        return;

    struct queued_request *queued = xcalloc(1, sizeof(*queued));
    queued->request = *request;
    STAILQ_INSERT_TAIL(&worker->queue, queued, later);
}

void worker_send(struct worker *worker, const struct request *request)
{
    for (size_t i = 0; i < request->field_count && request->kind == REQUEST_OPEN; i++) {
        const struct field *field = catalog_field_by_id(request->fields[i]);
        if (field == NULL)
            continue;
        struct request definition = {.kind = REQUEST_DEFINE, .fields = {field->id}};
        TEXT_COPY(definition.catalog_name, field->name);
        send_in_order(worker, &definition);
    }
    send_in_order(worker, request);
}

void worker_set_state(struct worker *worker, enum worker_state state, int64_t now_ns)
{
    worker->state = state;
    worker->wait = (struct wait){0};
    worker->since_ns = now_ns;
    worker_flush(worker);
}

void worker_ping(struct worker *worker)
{
    static const struct request ping = {.kind = REQUEST_PING};

    if (!worker->pinged)
        worker->pinged = worker->supervisor->host->send(worker, &ping);
}

void worker_call_name(const struct worker *worker, unsigned trace, char *name, size_t size)
{
    const struct call_trace *call = &worker->traces[trace];

    text_copy(name, size < sizeof(call->name) ? size : sizeof(call->name), call->name);
    text_make_printable(name);
    if (name[0] == '\0')
        text_copy(name, size, "the worker");
}
