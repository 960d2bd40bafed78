/* What the engine and the process that runs its diagnostic agree on. */
#pragma once

/*
 * Its arguments are descriptors. The first is a file that holds a struct wire_diag_run, which it
 * fills in, and the others are connections to the engine. It exits with the dcgmReturn_t's low
 * byte.
 */
#define DIAG_CHILD_COMMAND "diag-child"

enum {
    DIAG_CHILD_CONNECTIONS = 3, /* to choose the GPUs, to watch them, and to record the result */
};
