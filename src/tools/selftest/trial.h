/* One load against one engine's readings. Results are rows of the report. */
#pragma once

#include "model/documents/selftest.h"
#include "rpc/client/client.h"
#include "tools/selftest/runner.h"

struct trial {
    struct client *engine;
    struct runner *runner;
    const char *uuid;
    struct arena *arena;
    struct doc_source_test *report; /* it gets the rows */
};

void trial_run_load(struct trial *trial, enum load_id load);

/* Makes the runner write to a bad address, replaces it, and checks that the readings recover. */
void trial_run_fault(struct trial *trial);
