/* Named lists of field ids. They watch nothing themselves. */
#pragma once

#include "jobs/archive.h"
#include "jobs/refusal.h"

struct field_groups;

struct field_groups *field_groups_new(struct archive *archive, const json_t *records);
void field_groups_free(struct field_groups *groups);

json_t *field_groups_list(const struct field_groups *groups);
bool field_groups_create(struct field_groups *groups, const char *name, const json_t *fields,
                         int64_t *id, struct refusal *why);
bool field_groups_delete(struct field_groups *groups, int64_t id, struct refusal *why);
