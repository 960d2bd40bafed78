/* What the command itself does to the engine's health document. */
#pragma once

#include "base/buffer.h"

#include <jansson.h>

/* Keeps the GPUs that are named, and gives the document the worst of their levels. */
void document_select(json_t *document, const json_t *names, struct buffer *error);

/* Adds "engine", and "not_seen": a sentence for each thing that the verdict could not cover. */
void document_add_limits(json_t *document, bool has_engine);

/* An unknown verdict, for when there is no engine's to give. */
json_t *document_of_failure(const char *why);
