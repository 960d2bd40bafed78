/* The JSON of dcgmi diag, on standard output. Each document has the root keys of both 4.x and 3.x.
 */
#pragma once

#include "compat/dcgmi/diag/results.h"

void diag_print_json(const struct diag_run *run);
void diag_print_json_error(const char *text);

/* `warning` is NULL if all of them passed. */
void diag_print_json_iterations(const struct diag_run *runs, size_t count, const char *warning);
