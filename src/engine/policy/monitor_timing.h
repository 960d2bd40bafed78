/* The timing that the monitor's files and the sources' share. */
#pragma once

#include "engine/policy/monitor.h"

/* A round of device fields ends with the first call after 250 ms, so only slow calls take this. */
#define SLOW_ROUND_NS (2 * SECOND)
#define FIRST_WINDOW_NS SECOND

/* Whether calls are so scarce that any which can wait would cost a reading. */
bool driver_is_slow(const struct monitor *monitor, int64_t now_ns);

/* Whether a profiling lane is to be checked every second, whatever its interval. */
bool lane_is_wary(const struct monitor *monitor, const struct lane *lane, int64_t now_ns);

/* False while its source's refusal of it is believed. */
bool is_worth_asking(const struct cell *cell);
struct view *recorder_view(const struct monitor *monitor); /* or NULL */
bool has_due_cell(const struct monitor *monitor, enum source source);

/* A profiling window always covers every field, and is judged with the GPU's utilisation. */
void ask_for_window(struct monitor *monitor, enum source source, int64_t now_ns,
                    struct request *request);

/* Decides when a lane that has just opened, or just answered, collects next. */
void plan_first_collection(struct monitor *monitor, enum source source, int64_t now_ns);
void plan_next_collection(struct monitor *monitor, enum source source, int64_t now_ns);
