/*
 * The steps that commands on groups and jobs share. Such a command runs once a starting engine
 * knows its GPUs, and a change is answered once it is on the disk.
 */
#pragma once

#include "control/command.h"
#include "jobs/records.h"

void record_call_start(struct call *call, void (*run)(struct call *call), bool changes);

static inline struct records *records_of(const struct call *call)
{
    return call->session->control->records;
}

/* These refuse the call if the key's value is unfit. An optional one that is absent leaves *out. */
bool call_integer(struct call *call, const char *key, int64_t min, int64_t max, int64_t *out);
bool call_optional_integer(struct call *call, const char *key, int64_t min, int64_t max,
                           int64_t *out);
struct group *call_group(struct call *call, const char *key);
