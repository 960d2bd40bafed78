/* The health document for people: one line for the node, then the particulars. */
#pragma once

#include "model/documents/health.h"

void health_print(const struct doc_health_check *check, bool lists_rules);
