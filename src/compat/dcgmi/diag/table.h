/* The table of dcgmi diag, on standard output. */
#pragma once

#include "compat/dcgmi/diag/results.h"

void diag_print_table(const struct diag_run *run, bool verbose);
