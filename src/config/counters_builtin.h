/* The files of etc/, which the build embeds. They go by their base names. */
#pragma once

#include "config/release.h"

/* NULL if there is none. The name of a default list gives that release's. */
struct counters *counters_builtin(const char *name, enum release release);

/* Whether the file at the path is still as it was shipped under that name. */
bool counters_builtin_is_at(const char *name, const char *path);
