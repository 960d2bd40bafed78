/* Ends a test's client at the first call that fails. */
#pragma once

#include <dcgm/dcgm.h>
#include <stdio.h>
#include <stdlib.h>

#define MUST(call) must(call, #call)

static inline void must(int result, const char *call)
{
    if (result == DCGM_ST_OK)
        return;
    fprintf(stderr, "%s gave %d\n", call, result);
    exit(1);
}
