/* What the command itself does to the engine's health document. */
#pragma once

#include "model/documents/health.h"

/*
 * Keeps the GPUs that are named, and gives the document the worst of their levels. Returns a name
 * that fits no GPU, or NULL.
 */
const char *document_select(struct doc_health *health, const scalar_array *names);

/* Adds a sentence for each thing that the verdict could not cover. */
struct doc_health_check document_with_limits(struct arena *arena, const struct doc_health *health,
                                             bool has_engine);
