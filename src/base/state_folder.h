/* The folder in which an engine keeps what must outlast it. */
#pragma once

#include "base/buffer.h"

#define STATE_DIR_NONE "none"

/*
 * Appends the folder that --state-dir stands for, or nothing if there is none. Without the flag
 * that is the default place, which a simulated engine does not use.
 */
void state_folder_find(const char *given, bool simulated, struct buffer *out);

/*
 * Makes root's threads, this one and those it starts, use files as the folder's owner does. Without
 * capabilities root could not read a service's folder, and the service not what root wrote there.
 */
void state_folder_act_as_owner(const char *folder);

/* Makes the folder and those above it. False with errno set. */
bool state_folder_make(const char *folder);

/* Makes the folder, and locks a file in it unless *fd has it. Returns 0 or an errno value. */
int state_folder_lock(const char *folder, const char *name, int *fd);

/* The file is replaced whole, by way of NAME.new, or stays as it was. Returns the same. */
int state_folder_replace(const char *folder, const char *name, const char *bytes, size_t length,
                         bool syncs);
int state_folder_append(const char *folder, const char *name, const char *bytes, size_t length);
