/* The flags of dcgm-exporter that `serve` accepts and does not act on. */
#pragma once

#include "config/flags.h"

enum {
    IGNORED_FLAG_COUNT = 22
};

void ignored_flags_describe(struct flag *rows); /* fills IGNORED_FLAG_COUNT of them */

/* Why the flag of this name has no meaning here, or NULL if it has one. */
const char *ignored_flag_reason(const char *name);

/* Whether it is such a flag and the text asks for something, as dcgm-exporter's defaults do not. */
bool ignored_flag_asks(const char *name, const char *text);

/* A line for each flag or variable that asks for something. */
void ignored_flags_warn(const struct command_line *line, struct buffer *warnings);
