/*
 * The few words of memory that a defect touches, stored as hardware stores them: behind an address
 * decoder and an L2 cache. They know nothing of what a test is looking for.
 */
#pragma once

#include "world/world.h"

enum {
    MAX_CELLS = 12
};

struct memory_cell {
    uint64_t offset;
    uint64_t stored, cached;
    uint64_t cached_until; /* in bytes of traffic */
};

struct cells {
    const struct defects *defects;
    uint64_t l2_bytes;
    uint64_t traffic_bytes; /* how much memory kernels have gone through */
    size_t count;
    struct memory_cell list[MAX_CELLS]; /* by rising offset */
};

void cells_init(struct cells *cells, const struct defects *defects, uint64_t l2_bytes);
struct memory_cell *cells_find(struct cells *cells, uint64_t offset); /* NULL for a sound word */

uint64_t cell_read(struct cells *cells, struct memory_cell *cell);
void cell_write(struct cells *cells, struct memory_cell *cell, uint64_t word);
