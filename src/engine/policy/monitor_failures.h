/* The changes of a lane's state that the monitor's files share. */
#pragma once

#include "engine/policy/monitor.h"

void lane_tell(struct monitor *monitor, enum happening what, enum source source,
               const struct reason *why);

/* Forgets what has been measured but not yet believed. */
void lane_drop_held(struct monitor *monitor, enum source source);
void lane_mark_closed(struct monitor *monitor, enum source source);

/* Each of these chooses a remedy, which monitor_next then carries out. */
void lane_fail(struct monitor *monitor, enum source source, const struct reason *why,
               int64_t now_ns);
void lane_rebuild_after_failed_rounds(struct monitor *monitor, enum source source, int64_t now_ns);

/* The two halves of lane_fail, for a source that chooses a remedy of its own between them. */
void lane_note_failure(struct monitor *monitor, enum source source, const struct reason *why,
                       int64_t now_ns);
void lane_apply(struct monitor *monitor, enum source source, struct remedy remedy,
                enum status status, int64_t now_ns);

/* A reading has been believed, which ends any failure. */
void lane_succeed(struct monitor *monitor, enum source source, int64_t now_ns);
