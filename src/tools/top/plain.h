/* One table, for a pipe or a file. */
#pragma once

#include "model/documents/status.h"

/* The table goes to standard output; what explains it goes to standard error. */
void top_print_plain(const struct doc_status *status);
