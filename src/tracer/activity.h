/* Kernels, copies and memsets, from CUPTI's activity records. */
#pragma once

#include "base/reason.h"

/* The caller makes these three take turns. */
enum status activity_start(struct reason *why);
void activity_flush(void); /* what has finished */
void activity_stop(void);

/* Says that the driver call with this number was made inside that range. */
void activity_note_launch(uint32_t correlation, uint32_t range);
