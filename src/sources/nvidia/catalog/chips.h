/* Naming a chip. Nothing in the catalog is thread-safe, and only chip_of_gpu needs a GPU. */
#pragma once

#include "sources/nvidia/catalog/suggestions.h"
#include "sources/nvidia/sampler/host.h"

/* Loads CUPTI, unless this process has it already. */
enum status chips_load_library(struct reason *why);

/* The chips that CUPTI names. The list is CUPTI's own and lasts. */
enum status chips_list(const char *const **names, size_t *count, struct reason *why);

/* By chip or product name, in any case. It may be a chip that has no catalog. */
enum status chip_resolve(const char *text, struct chip *out, struct suggestions *similar,
                         struct reason *why);

/* By NVML's index. It leaves the GPU's counters alone, so it works while they are in use. */
enum status chip_of_gpu(unsigned index, struct chip *out, struct reason *why);
