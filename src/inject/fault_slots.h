/* The readers' side of the table. Nothing here takes a lock, so any process may die at any time. */
#pragma once

#include "inject/fault.h"
#include "inject/fault_table.h"

#define FAULT_SLOTS 1024

/* A private copy of one slot. */
struct fault_entry {
    struct fault fault;
    size_t slot;
    uint64_t serial; /* differs for each fault that the slot has held; never 0 */
    int64_t fired;
};

/* Reads the first fault at or after *cursor, which starts at 0. Ended faults are included. */
bool fault_table_next(struct fault_table *table, size_t *cursor, struct fault_entry *out);

/* Whether it has begun, and has neither ended nor used up its count. */
bool fault_entry_is_active(const struct fault_entry *entry, int64_t now_ns);

/* Counts one firing. False, with nothing counted, once the fault's count is used up. */
bool fault_table_fire(struct fault_table *table, const struct fault_entry *entry);

/* Whether the fault has run out of time or has been cleared since it was read. */
bool fault_table_has_ended(struct fault_table *table, const struct fault_entry *entry);
