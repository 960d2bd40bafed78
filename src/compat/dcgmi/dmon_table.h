/* What dmon prints. */
#pragma once

#include "model/documents/status.h"

/* Prints the header, if one is due. Rounds count from 0. */
void dmon_start_round(const integer_array *ids, int64_t round);

/* A field that `fields` lacks is N/A. */
void dmon_print_row(struct entity_ref entity, const doc_fields *fields, const integer_array *ids);

void dmon_print_fields(void);
