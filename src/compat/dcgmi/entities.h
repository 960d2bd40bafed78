/* The GPUs, groups and fields that a command line names. Functions return an outcome. */
#pragma once

#include "compat/dcgmi/selection.h"

/*
 * Appends the ids of an entity list to `gpus`, each once. They must be in the status document. With
 * NULL for that, any number that a GPU could have passes.
 */
int entities_parse(const char *list, const json_t *status, json_t *gpus);

/* Members of the answers to group_list and fieldgroup_list. The caller owns them. */
int group_fetch(struct invocation *run, int64_t id, json_t **group);
int fieldgroup_fetch(struct invocation *run, int64_t id, json_t **fieldgroup);

/* Appends the ids of a list such as "150,155" to `ids`. */
int field_ids_parse(const char *list, json_t *ids);

json_int_t member_number(const json_t *object, const char *key);

/* The object of the array that has this number under the key, or NULL. */
json_t *item_with(const json_t *array, const char *key, json_int_t number);
bool has_number(const json_t *array, json_int_t number);
