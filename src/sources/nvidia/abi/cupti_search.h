/* CUPTI is not part of the driver, so it can be in many places, or in none. */
#pragma once

#include "base/reason.h"

/* An open CUPTI that can sample, with its helper library loaded; or NULL. */
void *cupti_search(int cuda_version, struct reason *why);

/* Loads what a CUPTI that is open needs for metrics. cupti_search has done so for its own. */
void cupti_load_sibling(void *library);
