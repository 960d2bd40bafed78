/* Naming the resource limit that has stopped a process. */
#pragma once

#include "base/reason.h"

/* Adds any limit on this process's memory to the text. It becomes the cause of an error of ours. */
void limits_mention_memory(struct reason *why);

/* Says why a thread or a process (`what`) could not be started. Call it at once. */
void limits_explain_start(struct reason *why, const char *what, int error);
