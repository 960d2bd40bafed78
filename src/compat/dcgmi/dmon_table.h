/* What dmon prints. */
#pragma once

#include <jansson.h>
#include <stdint.h>

/* A line for each of `gpus`, after the header if one is due. Rounds count from 0. */
void dmon_print_round(const json_t *status, const json_t *gpus, const json_t *ids, int64_t round);

void dmon_print_fields(void);
