#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The looks that the engine has taken while it waits for one thing from a worker. */
struct wait {
    int64_t began_ns, looked_ns;
    unsigned looks;        /* before which the worker had run */
    unsigned stuck_looks;  /* those of them that no other call's turn at the driver explains */
    unsigned silent_looks; /* in a row, before which it had not */
    bool warned;
};
