/* Which faults of the table apply to a call. */
#pragma once

#include "inject/fault_slots.h"
#include "symbols.h"

/* Maps the table, once. Without one, nothing matches. */
void match_start(void);
int64_t match_process_start_ns(void);

/* Walks the faults that aim at this call's GPU, symbol, session and process, at whatever time. */
bool match_next(const struct call *call, size_t *cursor, struct fault_entry *out);

bool match_is_active(const struct fault_entry *entry);
bool match_has_ended(const struct fault_entry *entry); /* looks at the table again */
bool match_fire(const struct fault_entry *entry);      /* false once its count is used up */

/* Fires the first active fault of this kind that aims at the call, if there is one. */
bool match_fire_kind(const struct call *call, enum fault_kind kind);

/* The share of a window, from 0 to 1, that a fault of this kind left alone. */
double match_live_share(const struct call *call, enum fault_kind kind, int64_t from_ns,
                        int64_t to_ns);
