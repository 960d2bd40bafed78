/* DCGM's commands that warpgauge does not have. They are refused whatever other flags they have. */
#pragma once

#include <stdbool.h>

/* Both take the arguments after the verb. */
bool command_is_lacking(const char *verb, int count, char **arguments);
int refuse_lacking_command(const char *verb, int count, char **arguments); /* the exit status */
