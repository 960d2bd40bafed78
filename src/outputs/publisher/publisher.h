/* What the engine keeps for one exporter, its own or an attached one, and the answers it gives. */
#pragma once

#include "config/counters_file.h"
#include "config/serve_options.h"
#include "engine/engine.h"
#include "services/workloads/holder_list.h"

#include <sys/queue.h>

enum publisher_part {
    PART_METRICS,
    PART_READY,
    PART_STATUS,
    PART_LIVE,
    PART_HISTORY, /* these two take a query */
    PART_INCIDENTS,
    PART_COUNT
};

struct doc_status;
struct http_response;
struct policies;
struct schema;

LIST_HEAD(publishers, publisher);

/* Gives the readings that the web page polls. They count against the limits of guests. */
struct live_source {
    struct http_body *(*read)(void *context); /* the caller releases the body */
    void (*release)(void *context);
    void *context;
    /* Answers for the recorder's parts. */
    void (*recall)(void *context, enum publisher_part part, const char *query,
                   struct http_response *response);
};

/* It joins the list. It takes the counters and the source, and copies the options. */
struct publisher *publisher_new(struct publishers *all, struct engine *engine,
                                const struct policies *policies,
                                const struct serve_options *options, struct counters *counters,
                                struct live_source live);
void publisher_free(struct publisher *publisher); /* accepts NULL */

/* As publication_reload. */
void publisher_reload(struct publisher *publisher, struct counters *counters);

/* As publication_set_claims. */
void publisher_set_claims(struct publisher *publisher, enum claim_kind kind,
                          struct claim_set *claims);

/* Adds the pods, containers and jobs that its metrics name to a status document of this turn. */
void publisher_add_holders(const struct publisher *publisher, struct doc_status *status,
                           struct arena *arena);

/* Sets the status and the body, by the response's query. */
void publisher_answer(struct publisher *publisher, enum publisher_part part,
                      struct http_response *response);

const char *publisher_part_path(enum publisher_part part);

/* The fields that `doctor` reports on: those of the oldest exporter that has a listener. */
const struct watch *publishers_configured_watch(const struct publishers *all);
bool publishers_are_exporting(const struct publishers *all); /* false for a bare nv-hostengine */

/* Tells of those who hold the GPU or its instances, as far as each exporter knows. */
void publishers_list_holders(const struct publishers *all, const struct gpu *gpu,
                             void (*take)(void *context, const struct holder_list *list),
                             void *context);

struct http_body *document_body(const struct schema *schema, const void *document);
