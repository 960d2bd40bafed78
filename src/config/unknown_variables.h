/* Noticing variables that look like dcgm-exporter's, but that no flag reads. */
#pragma once

#include "config/flags.h"

/* A line for each DCGM_EXPORTER_* of the environment that is not known, with the nearest name. */
void unknown_variables_warn(const struct command_line *line, struct buffer *warnings);
