/* CUPTI is not part of the driver, so it can be in many places, or in none. */
#pragma once

#include "base/reason.h"

/* An open CUPTI that can sample, with its helper library loaded; or NULL. */
void *cupti_search(int cuda_version, struct reason *why);
