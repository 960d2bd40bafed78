/* A diagnostic's results in DCGM's struct. The response starts zeroed, but for its version. */
#pragma once

#include "compat/dcgmi/diag/results.h"

#include <dcgm/dcgm.h>

void diag_response_write(const struct diag_run *run, dcgmDiagResponse_v12 *out);

/* An error of the run as a whole, which belongs to no test. */
void diag_response_add_error(dcgmDiagResponse_v12 *out, unsigned code, const char *text);

/* Notes that do not fit are left out. */
void diag_response_to_v11(const dcgmDiagResponse_v12 *from, dcgmDiagResponse_v11 *out);
