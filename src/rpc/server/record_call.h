/*
 * The steps that commands on groups and jobs share. Such a command runs once a starting engine
 * knows its GPUs and has its records, and a change is answered once it is on the disk.
 */
#pragma once

#include "rpc/server/command.h"
#include "services/jobs/records.h"

/* Whether the engine has yet to learn its GPUs, their past Xids or its records. */
bool control_is_starting(const struct control *control);

void record_call_start(struct call *call, void (*run)(struct call *call), bool changes);

static inline struct records *records_of(const struct call *call)
{
    return call->session->control->records;
}

static inline int64_t asker_of(const struct call *call)
{
    const struct peer *peer = &call->session->peer;

    return peer->rank == RANK_GUEST ? (int64_t)peer->uid : OPERATORS;
}

/* A guest is not to set the pace of driver calls. */
static inline int64_t interval_allowed_ms(const struct call *call, int64_t interval_ms)
{
    return asker_of(call) == OPERATORS ? interval_ms : max_i64(interval_ms, 1000);
}

/* The group that the request names. They refuse the call if there is none. */
struct group *call_group(struct call *call);
struct group *call_own_group(struct call *call); /* one that it may change */
