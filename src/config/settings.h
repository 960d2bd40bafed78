/* What each flag of `serve` has come to, and why, for `warpgauge config`. */
#pragma once

#include "base/arena.h"
#include "config/flags.h"

struct setting {
    const char *flag, *variable;
    const char *value; /* "" if it has none */
    enum flag_origin origin;
    const char *place;       /* "file:line: key", even if that was overruled; or NULL */
    const char *why_ignored; /* NULL if it has a meaning here */
};

typedef ARRAY_OF(struct setting) setting_list;

/* Of a parsed line with its sources. */
void settings_list(const struct command_line *line, struct arena *arena, setting_list *out);
