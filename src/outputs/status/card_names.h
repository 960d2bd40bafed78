/* Finding GPUs in a document by the names that --gpu takes. */
#pragma once

#include "model/documents/health.h"

/* The name is a number, a UUID or a bus id. */
bool card_is_named(const struct doc_card *card, const char *name);

/* The names are those of gpu_names. */
bool card_is_among(const struct doc_card *card, const scalar_array *names);
