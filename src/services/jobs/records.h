/* The groups, policies and jobs that an engine keeps in its state directory. */
#pragma once

#include "base/state_folder.h"
#include "services/groups/field_groups.h"
#include "services/jobs/jobs.h"
#include "services/policy/policies.h"

struct records {
    struct archive *archive;
    struct groups *groups;
    struct field_groups *field_groups;
    struct policies *policies;
    struct jobs *jobs;
    struct event *news; /* of a file that could not be opened at the start */
};

/*
 * A NULL directory is the default place, or for a simulated engine none. Call it after giving up
 * capabilities: a thread that is started before would keep them.
 */
struct records *records_open(struct event_base *loop, struct engine *engine, const char *directory);
void records_close(struct records *records); /* accepts NULL */

/* Those that the state file holds. It ends in NULL. */
extern const struct record_kind *const record_kinds[];

/* Adds a file's records to those in memory. */
void records_take_up(struct records *records, const struct record_set *saved);
