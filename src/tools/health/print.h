/* The health document for people: one line for the node, then the particulars. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

void health_print(const json_t *document, bool lists_unsupported_rules);
