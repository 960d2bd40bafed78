/* The folder in which an engine keeps what must outlast it. */
#pragma once

#include "base/buffer.h"

#define STATE_DIR_NONE "none"

/*
 * Appends the folder that --state-dir stands for, or nothing if there is none. Without the flag
 * that is the default place, which a simulated engine does not use.
 */
void state_folder_find(const char *given, bool simulated, struct buffer *out);

/* Makes the folder and those above it. False with errno set. */
bool state_folder_make(const char *folder);
