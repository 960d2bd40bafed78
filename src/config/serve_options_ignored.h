/* The flags of dcgm-exporter that `serve` accepts and does not act on. */
#pragma once

#include "config/flags.h"

enum {
    IGNORED_FLAG_COUNT = 22
};

void ignored_flags_describe(struct flag *rows); /* fills IGNORED_FLAG_COUNT of them */

/* Why the flag of this name has no meaning here, or NULL if it has one. */
const char *ignored_flag_reason(const char *name);

/* A line for each flag that asks for something; dcgm-exporter's own defaults ask for nothing. */
void ignored_flags_warn(const struct command_line *line, const char *file, struct buffer *warnings);
