/* The timing that the monitor's files share. */
#pragma once

#include "engine/policy/monitor.h"

/* A round of device fields ends with the first call after 250 ms, so only slow calls take this. */
#define SLOW_ROUND_NS (2 * SECOND)

/* Whether calls are so scarce that any which can wait would cost a reading. */
bool driver_is_slow(const struct monitor *monitor, int64_t now_ns);

/* Decides when a lane that has just opened, or just answered, collects next. */
void plan_first_collection(struct monitor *monitor, enum source source, int64_t now_ns);
void plan_next_collection(struct monitor *monitor, enum source source, int64_t now_ns);
