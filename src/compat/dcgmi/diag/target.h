/* Which GPUs dcgmi diag tests, and what its configuration file says of them. */
#pragma once

#include "compat/dcgmi/diag/parameters.h"
#include "compat/dcgmi/verb.h"

/*
 * Sets the request's GPUs, and adds the file's parameters for their model. Returns an outcome, and
 * leaves no link open.
 */
int diag_choose_target(struct invocation *run, struct diag_plan *plan, diag_parameters *parameters);
