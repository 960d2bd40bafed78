/* A field that a source has called unsupported is asked for again, ever less often. */
#pragma once

#include "engine/policy/monitor.h"

#define LONGEST_REFUSAL_NS (600 * SECOND)

/* How long the latest of `count` refusals in a row is believed. */
int64_t refusal_lifetime_ns(unsigned count, bool has_worked);

void refusal_note(struct monitor *monitor, struct cell *cell, enum source source,
                  const struct reason *why, int64_t now_ns);

/* The source has said something else about the field. */
void refusal_end(struct cell *cell, enum source source);

/* Marks the refusals that have been believed for long enough. */
void refusals_expire(struct monitor *monitor, int64_t now_ns);

/* Whether the source is to be asked for a field that it has refused. */
bool refusal_is_doubted(const struct cell *cell, enum source source);
