/* DCGM's request for a diagnostic, which holds the flags of dcgmi diag. */
#pragma once

#include "compat/dcgmi/verb.h"

#include <dcgm/dcgm.h>

/* A flag of our own: the response's unused room is to hold the check's report, as JSON. */
#define RUN_FLAG_REPORT (UINT32_C(1) << 31)

/* The flags that ask for the same. The group's id is one that the control protocol takes. */
text_array diag_request_read(const dcgmRunDiag_v10 *request, struct arena *arena);

/* For options that have made a plan. Returns what keeps them from being sent, or NULL. */
const char *diag_request_write(const struct invocation *run, dcgmRunDiag_v10 *out);
