/* Everything that an engine keeps in its state directory. */
#pragma once

#include "base/state_folder.h"
#include "jobs/field_groups.h"
#include "jobs/jobs.h"

struct records {
    struct archive *archive;
    struct groups *groups;
    struct field_groups *field_groups;
    struct jobs *jobs;
};

/*
 * A NULL directory is the default place, or for a simulated engine none. Call it after giving up
 * capabilities: a thread that is started before would keep them.
 */
struct records *records_open(struct event_base *loop, struct engine *engine, const char *directory);
void records_close(struct records *records); /* accepts NULL */
