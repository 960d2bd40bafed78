/* Named lists of field ids. They watch nothing themselves. */
#pragma once

#include "model/documents/groups.h"
#include "services/archive/archive.h"
#include "services/groups/owner.h"

struct field_groups;

struct field_groups *field_groups_new(struct archive *archive);
void field_groups_free(struct field_groups *groups);

void field_groups_take_up(struct field_groups *groups, const struct record_set *records);

doc_field_groups field_groups_list(const struct field_groups *groups, struct arena *arena);
/* What *out points to holds until the next change. */
bool field_groups_find(const struct field_groups *groups, int64_t id, struct doc_field_group *out);

bool field_groups_create(struct field_groups *groups, int64_t asker, const char *name,
                         const integer_array *fields, int64_t *id, struct refusal *why);
/*
 * The same for one that ends with its client, and so is kept off the disk. A name that `is_free`
 * may be any other group's too.
 */
bool field_groups_create_unsaved(struct field_groups *groups, int64_t asker, const char *name,
                                 bool is_free, const integer_array *fields, int64_t *id,
                                 struct refusal *why);
bool field_groups_delete(struct field_groups *groups, int64_t asker, int64_t id,
                         struct refusal *why);
