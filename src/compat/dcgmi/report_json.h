/* dcgmi's --json output, on standard output. */
#pragma once

#include "compat/dcgmi/report.h"

#include <jansson.h>

void report_print_json(struct report_node *report);

/* Takes over any document, and lays it out as DCGM does. */
void print_json_document(json_t *document);
