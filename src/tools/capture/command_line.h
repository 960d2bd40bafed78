/* What a capture says about its command. Arguments can hold secrets, and captures are shared. */
#pragma once

#include "tools/capture/capture.h"

/* Stores the file names of the program and its script; or, with `whole`, all the words. */
void command_line_store(struct capture_header *header, char *const *words, bool whole);

/* Cuts a whole command line down to those two names. */
void command_line_shorten(struct capture_header *header);
