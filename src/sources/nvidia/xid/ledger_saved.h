/* A ledger as JSON, for the next engine of the same boot. docs/reference/health.md describes the
 * form. */
#pragma once

#include "sources/nvidia/xid/ledger.h"

#include <jansson.h>

/* With `reads_log`, an Xid whose line has not come in time is taken to have none. */
json_t *xid_ledger_save(const struct xid_ledger *ledger, bool reads_log, int64_t now_ns);

/*
 * Takes up a saved ledger; counts only ever rise by it. With `rereads_log`, the backlog is about to
 * be read from its start, so the lines of all the saved Xids may come. False if it is malformed.
 */
bool xid_ledger_restore(struct xid_ledger *ledger, const json_t *saved, bool rereads_log,
                        int64_t now_ns);
