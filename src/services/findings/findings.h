/* Judges the recorder's history every few seconds, and tells every output what it found. */
#pragma once

#include "engine/engine.h"
#include "services/findings/judge/judge.h"

struct node_history;

/* A process has one engine at most. Stop them, started or not, before the history is freed. */
void findings_start(struct engine *engine, struct node_history *history);
void findings_stop(void);

/* Whether findings are looked for at all. */
bool findings_are_judged(void);

/* That of a GPU or MIG instance, or NULL. It holds for the current turn of the loop. */
const struct doc_finding *finding_of(const struct gpu *gpu, enum finding_kind kind);
