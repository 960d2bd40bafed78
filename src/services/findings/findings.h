/* Judges the recorder's history every few seconds, and tells every output what it found. */
#pragma once

#include "engine/engine.h"
#include "services/findings/judge/judge.h"

struct node_history;

/* `add` calls allocation_add with what each exporter knows of a whole GPU. */
struct allocation_source {
    void (*add)(void *context, const struct gpu *gpu, struct job_identity *job);
    void *context;
};

/* Stop them, started or not, before the history is freed. */
void findings_start(struct engine *engine, struct node_history *history,
                    struct allocation_source allocations);
void findings_stop(struct engine *engine);

/* Whether findings are looked for at all. */
bool findings_are_judged(const struct engine *engine);

/* That of a GPU or MIG instance, or NULL. It holds for the current turn of the loop. */
const struct doc_finding *finding_of(const struct gpu *gpu, enum finding_kind kind);
