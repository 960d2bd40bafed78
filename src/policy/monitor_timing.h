/* The timing that the monitor's files share. */
#pragma once

#include "policy/monitor.h"

/* Decides when a lane that has just opened, or just answered, collects next. */
void plan_first_collection(struct monitor *monitor, enum source source, int64_t now_ns);
void plan_next_collection(struct monitor *monitor, enum source source, int64_t now_ns);
