/* What the engine keeps for one exporter, its own or an attached one, and the answers it gives. */
#pragma once

#include "config/counters_file.h"
#include "config/serve_options.h"
#include "rpc/server/command.h"
#include "services/workloads/claims.h"

enum publisher_part {
    PART_METRICS,
    PART_READY,
    PART_STATUS,
    PART_LIVE,
    PART_COUNT
};

struct http_response;

/* Takes the counters and copies the options, in which `process_names` must not be NAMES_AUTO. */
struct publisher *publisher_new(struct control *control, const struct serve_options *options,
                                struct counters *counters);
void publisher_free(struct publisher *publisher); /* accepts NULL */

/* As publication_reload. */
void publisher_reload(struct publisher *publisher, struct counters *counters);

/* As publication_set_claims. */
void publisher_set_claims(struct publisher *publisher, enum claim_kind kind,
                          struct claim_set *claims);

/* Sets the status and the body. */
void publisher_answer(struct publisher *publisher, enum publisher_part part,
                      struct http_response *response);

const char *publisher_part_path(enum publisher_part part);

/* The fields that `doctor` reports on: those of the oldest exporter that has a listener. */
const struct watch *control_configured_watch(const struct control *control);
bool control_is_exporting(const struct control *control); /* false for a bare nv-hostengine */
