/* Named sets of GPUs, and the health watches on them. */
#pragma once

#include "engine/engine.h"
#include "jobs/archive.h"
#include "jobs/refusal.h"

enum {
    GROUP_ALL_GPUS,
    GROUP_ALL_SWITCHES,
};

struct groups;
struct group;

struct groups *groups_new(struct event_base *loop, struct engine *engine, struct archive *archive,
                          const json_t *records);
void groups_free(struct groups *groups);

struct group *groups_find(const struct groups *groups, int64_t id, struct refusal *why);
json_t *groups_list(const struct groups *groups);

/* `uuids` is an array without repeats. A refused change changes nothing. */
bool groups_create(struct groups *groups, const char *name, const json_t *uuids, int64_t *id,
                   struct refusal *why);
bool group_delete(struct group *group, struct refusal *why);
bool group_add(struct group *group, const json_t *uuids, struct refusal *why);
bool group_remove(struct group *group, const json_t *uuids, struct refusal *why);

json_t *group_uuids(const struct group *group); /* the caller owns it */

void group_set_health(struct group *group, int64_t mask, int64_t interval_ms);
bool group_health_is_fresh(const struct group *group);

/* For the jobs that start on it from now on. 0 is the default. */
void group_set_job_interval(struct group *group, int64_t interval_ms);
int64_t group_job_interval_ms(const struct group *group);
