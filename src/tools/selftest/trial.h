/* One load against one engine's readings. Results are rows of the report: see
 * docs/guides/selftest.md. */
#pragma once

#include "rpc/client/client.h"
#include "tools/selftest/runner.h"

/* In the order in which one outweighs another. The names are public. */
enum result {
    RESULT_SKIPPED,
    RESULT_PASS,
    RESULT_ERROR, /* the test itself could not run */
    RESULT_FAIL,
};

struct trial {
    struct client *engine;
    struct runner *runner;
    const char *uuid;
    json_t *checks; /* an array, which gets the rows */
    enum result result;
};

const char *result_name(enum result result);

void trial_run_load(struct trial *trial, enum load_id load);

/* Makes the runner write to a bad address, replaces it, and checks that the readings recover. */
void trial_run_fault(struct trial *trial);
