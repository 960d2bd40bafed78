/* The faults to inject. The table is a shared file, so that faults outlast a worker. */
#pragma once

#include "base/buffer.h"

/* Names the table's file for the shim. */
#define FAULT_TABLE_VARIABLE "WARPGAUGE_INJECT_TABLE"

struct fault;
struct fault_table;

/* Maps the table at the start of this file. An empty file is grown to hold an empty table. */
struct fault_table *fault_table_map(int fd, struct buffer *error);
void fault_table_unmap(struct fault_table *table);

/* `uuid` is the GPU that the fault hits, or NULL for all. */
bool fault_table_add(struct fault_table *table, const struct fault *fault, const char *uuid,
                     struct buffer *error);

/* Ends the faults of one GPU, or of all with NULL. */
void fault_table_clear(struct fault_table *table, const char *uuid);

/* Appends a line for each kind of fault, for --help. */
void fault_kinds_describe(struct buffer *out);
