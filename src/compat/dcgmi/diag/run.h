/* The steps of dcgmi diag, which a diagnostic that the engine was asked for takes too. */
#pragma once

#include "compat/dcgmi/diag/results.h"
#include "compat/dcgmi/verb.h"
#include "compat/wire/commands/diag.h"

/* From the verb's options. Returns an outcome, and has said why if that is a failure. */
int diag_make_plan(struct invocation *run, struct diag_plan *plan);

/* `connections` is as in struct check_place. */
struct diag_run diag_run_here(const struct invocation *run, const struct diag_plan *plan,
                              const int *connections);
void diag_run_free(struct diag_run *result);

/* The main function of DIAG_CHILD_COMMAND. */
int diag_child_main(int count, char **arguments);
