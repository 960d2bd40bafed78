/* Turning the text of one flag into its value. */
#pragma once

#include "config/flags.h"

/* Stores the value, or appends what the flag takes to *expected and returns false. */
bool flag_store(const struct flag *flag, const char *text, struct buffer *expected);
