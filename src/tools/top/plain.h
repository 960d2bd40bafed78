/* One table, for a pipe or a file. */
#pragma once

#include <jansson.h>

/* The table goes to standard output; what explains it goes to standard error. */
void top_print_plain(const json_t *status);
