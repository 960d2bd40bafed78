#include "rpc/server/publisher.h"

#include "codec/documents.h"
#include "http/server.h"
#include "outputs/prometheus/publication.h"
#include "outputs/status/status.h"
#include "rpc/server/live.h"

struct publisher {
    struct control *control;
    struct serve_options options;
    char hostname_label[64];
    struct publication *publication;
    struct live *live;
    LIST_ENTRY(publisher) siblings;
};

const char *publisher_part_path(enum publisher_part part)
{
    static const char *const paths[PART_COUNT] = {"/metrics", "/ready", "/api/v1/status",
                                                  "/api/v1/live"};

    return paths[part];
}

struct publisher *publisher_new(struct control *control, const struct serve_options *options,
                                struct counters *counters)
{
    struct publisher *publisher = xcalloc(1, sizeof(*publisher));

    publisher->control = control;
    publisher->options = *options;
    TEXT_COPY(publisher->hostname_label, options->hostname_label);
    publisher->options.hostname_label = publisher->hostname_label;
    publisher->publication = publication_new(control->engine, &publisher->options, counters);
    publisher->live = live_new(control, &options->devices, options->process_names == NAMES_SHOW);
    LIST_INSERT_HEAD(&control->publishers, publisher, siblings);
    return publisher;
}

void publisher_free(struct publisher *publisher)
{
    if (publisher == NULL)
        return;
    LIST_REMOVE(publisher, siblings);
    live_free(publisher->live);
    publication_free(publisher->publication);
    free(publisher);
}

void publisher_reload(struct publisher *publisher, struct counters *counters)
{
    publication_reload(publisher->publication, counters);
}

void publisher_set_claims(struct publisher *publisher, enum claim_kind kind,
                          struct claim_set *claims)
{
    publication_set_claims(publisher->publication, kind, claims);
}

const struct watch *control_configured_watch(const struct control *control)
{
    const struct publisher *publisher, *chosen = NULL;

    LIST_FOREACH(publisher, &control->publishers, siblings) {
        if (chosen == NULL || !publisher->options.host_engine)
            chosen = publisher;
    }
    return chosen != NULL ? publication_watch(chosen->publication) : NULL;
}

bool control_is_exporting(const struct control *control)
{
    const struct publisher *publisher;

    LIST_FOREACH(publisher, &control->publishers, siblings) {
        if (!publisher->options.host_engine)
            return true;
    }
    return false;
}

static void answer_ready(const struct engine *engine, struct http_response *response)
{
    bool ready = false;

    FOR_EACH_GPU(gpu, engine)
        ready |= gpu_source_is_up(gpu, SOURCE_NVML);
    response->status = ready ? 200 : 503;
    response->body =
        http_body_of(ready ? "OK" : "no GPU is giving readings; see `warpgauge doctor`\n");
}

static struct http_body *status_body(const struct engine *engine, const struct watch *watch)
{
    struct arena arena = {0};
    struct http_body *body = document_body(
        &status_schema, describe_status(&arena, engine, &(struct field_choice){.watch = watch}));

    arena_free(&arena);
    return body;
}

void publisher_answer(struct publisher *publisher, enum publisher_part part,
                      struct http_response *response)
{
    const struct engine *engine = publisher->control->engine;

    if (part == PART_METRICS)
        response->body = publication_page(publisher->publication);
    else if (part == PART_READY)
        answer_ready(engine, response);
    else if (part == PART_STATUS)
        response->body = status_body(engine, publication_watch(publisher->publication));
    else
        response->body = live_readings(publisher->live);
}
