#include "outputs/publisher/publisher.h"

#include "codec/documents.h"
#include "http/server.h"
#include "outputs/prometheus/publication.h"
#include "outputs/status/status.h"

#include <stdlib.h>

struct publisher {
    const struct engine *engine;
    struct serve_options options;
    char hostname_label[64];
    struct publication *publication;
    struct live_source live;
    LIST_ENTRY(publisher) siblings;
};

const char *publisher_part_path(enum publisher_part part)
{
    static const char *const paths[PART_COUNT] = {"/metrics",        "/ready",
                                                  "/api/v1/status",  "/api/v1/live",
                                                  "/api/v1/history", "/api/v1/incidents"};

    return paths[part];
}

struct publisher *publisher_new(struct publishers *all, struct engine *engine,
                                const struct policies *policies,
                                const struct serve_options *options, struct counters *counters,
                                struct live_source live)
{
    struct publisher *publisher = xcalloc(1, sizeof(*publisher));

    publisher->engine = engine;
    publisher->options = *options;
    TEXT_COPY(publisher->hostname_label, options->hostname_label);
    publisher->options.hostname_label = publisher->hostname_label;
    publisher->publication = publication_new(engine, policies, &publisher->options, counters);
    publisher->live = live;
    LIST_INSERT_HEAD(all, publisher, siblings);
    return publisher;
}

void publisher_free(struct publisher *publisher)
{
    if (publisher == NULL)
        return;
    LIST_REMOVE(publisher, siblings);
    publisher->live.release(publisher->live.context);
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

const struct watch *publishers_configured_watch(const struct publishers *all)
{
    const struct publisher *publisher, *chosen = NULL;

    LIST_FOREACH(publisher, all, siblings) {
        if (!publisher->options.is_guest && (chosen == NULL || !publisher->options.host_engine))
            chosen = publisher;
    }
    return chosen != NULL ? publication_watch(chosen->publication) : NULL;
}

bool publishers_are_exporting(const struct publishers *all)
{
    const struct publisher *publisher;

    LIST_FOREACH(publisher, all, siblings) {
        if (!publisher->options.host_engine && !publisher->options.is_guest)
            return true;
    }
    return false;
}

void publishers_list_holders(const struct publishers *all, const struct gpu *gpu,
                             void (*take)(void *context, const struct holder_list *list),
                             void *context)
{
    const struct publisher *publisher;

    LIST_FOREACH(publisher, all, siblings) {
        for (const struct gpu *part = gpu; part != NULL; part = gpu_next_part(gpu, part)) {
            struct holder_list *list = publication_holders(publisher->publication, part);
            if (list != NULL)
                take(context, list);
            holder_list_free(list);
        }
    }
}

static doc_holders describe_holders(const struct publisher *publisher, struct entity_ref ref,
                                    struct arena *arena)
{
    struct holder_list *list =
        publication_holders(publisher->publication, engine_entity(publisher->engine, ref)->gpu);
    doc_holders holders = {0};

    if (list == NULL)
        return holders;
    FOR_EACH(pod, list->pods)
        *ARRAY_ADD(arena, &holders) = (struct doc_holder){
            arena_text(arena, pod->claim.pod), arena_text(arena, pod->claim.namespace),
            arena_text(arena, pod->claim.container), ""};
    FOR_EACH(job, list->jobs)
        *ARRAY_ADD(arena, &holders) = (struct doc_holder){"", "", "", arena_text(arena, *job)};
    holder_list_free(list);
    return holders;
}

void publisher_add_holders(const struct publisher *publisher, struct doc_status *status,
                           struct arena *arena)
{
    FOR_EACH(gpu, status->gpus) {
        gpu->holders =
            describe_holders(publisher, (struct entity_ref){ENTITY_GPU, doc_gpu_id(gpu)}, arena);
        FOR_EACH(instance, gpu->instances)
            instance->holders = describe_holders(
                publisher, (struct entity_ref){ENTITY_GPU_INSTANCE, instance->entity}, arena);
    }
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

struct http_body *document_body(const struct schema *schema, const void *document)
{
    struct buffer text = {0};

    codec_write(schema, document, &text);
    struct http_body *body = http_body_of(text.data);
    buffer_free(&text);
    return body;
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
    const struct engine *engine = publisher->engine;

    if (part == PART_METRICS)
        response->body = publication_page(publisher->publication);
    else if (part == PART_READY)
        answer_ready(engine, response);
    else if (part == PART_STATUS)
        response->body = status_body(engine, publication_watch(publisher->publication));
    else if (part == PART_LIVE)
        response->body = publisher->live.read(publisher->live.context);
    else
        publisher->live.recall(publisher->live.context, part,
                               response->query != NULL ? response->query : "", response);
}
