/* What the process may do and use. */
#pragma once

#include "base/util.h"

/* Gives up every capability, for good. False with errno set. */
bool drop_capabilities(void);

/* The tightest memory limit of our control group and its parents; SIZE_MAX if there is none. */
size_t memory_limit_bytes(void);
