/* What the process may use. */
#pragma once

#include "base/util.h"

/* The tightest memory limit of our control group and its parents; SIZE_MAX if there is none. */
size_t memory_limit_bytes(void);
