/* dcgmi diag for another host: its engine runs the check, and the report is judged and shown here.
 */
#pragma once

#include "compat/dcgmi/diag/results.h"
#include "compat/dcgmi/verb.h"

/* The caller frees it with diag_run_free. The run stops when this process ends. */
struct diag_run diag_run_elsewhere(const struct invocation *run, const struct diag_plan *plan);
