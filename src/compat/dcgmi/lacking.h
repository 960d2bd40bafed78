/* DCGM's verbs that warpgauge does not have. Each is refused in the form that its scripts read. */
#pragma once

#include <stdbool.h>

bool verb_is_lacking(const char *name);

/* Takes the arguments after the verb, and returns the exit status. */
int refuse_lacking_verb(const char *name, int count, char **arguments);
