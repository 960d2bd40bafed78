/* Named sets of GPUs and their parts, and the health watches on them. */
#pragma once

#include "model/documents/groups.h"
#include "services/archive/archive.h"
#include "services/groups/members.h"
#include "services/groups/owner.h"

enum {
    GROUP_ALL_GPUS,
    GROUP_ALL_SWITCHES,
};

struct groups;
struct group;

struct groups *groups_new(struct event_base *loop, struct engine *engine, struct archive *archive);
void groups_free(struct groups *groups);

void groups_take_up(struct groups *groups, const struct record_set *records);

struct group *groups_find(const struct groups *groups, int64_t id, struct refusal *why);
doc_groups groups_list(const struct groups *groups, struct arena *arena);

/* A refused change changes nothing. */
bool groups_create(struct groups *groups, int64_t owner, const char *name,
                   const struct members *named, int64_t *id, struct refusal *why);
/* The same for one that ends with its client, and so is kept off the disk. */
bool groups_create_unsaved(struct groups *groups, int64_t owner, const char *name,
                           const struct members *named, int64_t *id, struct refusal *why);
bool group_delete(struct group *group, struct refusal *why);
bool group_add(struct group *group, const struct members *named, struct refusal *why);
bool group_remove(struct group *group, const struct members *named, struct refusal *why);

struct members group_members(struct group *group); /* the caller clears them */
int64_t group_id(const struct group *group);
const char *group_name(const struct group *group);
int64_t group_owner(const struct group *group);

void group_set_health(struct group *group, int64_t mask, int64_t interval_ms);
int64_t group_health_mask(const struct group *group);
bool group_health_is_fresh(const struct group *group);

/* For the jobs that start on it from now on. 0 is the default. */
void group_set_job_interval(struct group *group, int64_t interval_ms);
int64_t group_job_interval_ms(const struct group *group);
