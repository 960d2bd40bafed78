/* A counters file at work: its watch on the engine, and the page rendered from it. */
#pragma once

#include "config/counters_file.h"
#include "config/serve_options.h"
#include "engine/engine.h"
#include "services/workloads/claims.h"

struct policies;
struct publication;

/* Takes the counters. The options must outlive it. */
struct publication *publication_new(struct engine *engine, const struct policies *policies,
                                    const struct serve_options *options, struct counters *counters);
void publication_free(struct publication *publication); /* accepts NULL */

/* Takes the counters; NULL records that a reload failed, and changes nothing else. */
void publication_reload(struct publication *publication, struct counters *counters);

/* Replaces those of their kind, and keeps a reference of its own. */
void publication_set_claims(struct publication *publication, enum claim_kind kind,
                            struct claim_set *claims);

const struct watch *publication_watch(const struct publication *publication);

/* Who holds a GPU or an instance now; NULL for nobody. Free it before the turn ends. */
struct holder_list *publication_holders(const struct publication *publication,
                                        const struct gpu *gpu);

/* Rendered anew only if something has changed. The caller releases it. */
struct http_body *publication_page(struct publication *publication);
