/*
 * An engine without a control socket cannot be asked why. It leaves a note in the state folder,
 * where a command that found no engine reads it. The note counts only while its writer lives.
 */
#pragma once

#include "base/buffer.h"

/* Returns a descriptor for socket_note_withdraw, or -1. */
int socket_note_post(const char *folder, const char *text);
void socket_note_withdraw(const char *folder, int fd); /* accepts -1 */

/* False if there is none. */
bool socket_note_read(const char *folder, struct buffer *text);
