/* What dcgmi health prints, and the bits of a group's mask. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

/* The systems that a letter of --set stands for; 0 for one that is not watched here. */
uint32_t health_mask_of(char letter);

void health_print_watches(uint32_t mask, bool as_json);

/* The incidents that the status document has for these GPUs, in the systems of the mask. */
void health_print_check(const json_t *status, const json_t *gpus, const json_t *unlisted,
                        uint32_t mask, bool as_json);
