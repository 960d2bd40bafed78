/* Reading what a capture says of itself. */
#pragma once

#include "tools/capture/capture.h"
#include "tools/capture/guarded_db.h"

#define LONGEST_CAPTURE_NS (INT64_C(1) << 58) /* a little over nine years */

/* Refuses a foreign, newer or damaged file. Both structures must start zeroed. */
bool capture_read_header(struct guarded_db *file, struct capture_header *header,
                         struct capture_ending *ending, struct reason *why);
