/* The GPUs, groups and fields that a command line names. Functions return an outcome. */
#pragma once

#include "compat/dcgmi/verb.h"

enum {
    GROUP_ALL_GPUS = 0,
    GROUP_ALL_SWITCHES = 1,
};

/*
 * Appends the ids of an entity list to `gpus`, each once. They must be in the status document. With
 * NULL for that, any number that a GPU could have passes.
 */
int entities_parse(const char *list, const json_t *status, json_t *gpus);

/* The group that an option names, by number or by word; GROUP_ALL_GPUS if it was not given. */
int option_group(const struct invocation *run, const char *name, int64_t *id);

/* Members of the answers to group_list and fieldgroup_list. The caller owns them. */
int group_fetch(struct invocation *run, int64_t id, json_t **group);
int fieldgroup_fetch(struct invocation *run, int64_t id, json_t **fieldgroup);

/* Appends those of the group's GPUs that are in the status document. */
int group_gpus(struct invocation *run, int64_t id, const json_t *status, json_t *gpus);

/* Appends the GPUs of the entity list, or else of the group, that these options name. */
int option_gpus(struct invocation *run, const char *list_name, const char *group_name,
                const json_t *status, json_t *gpus);

/* Appends the ids of a list such as "150,155" to `ids`. */
int field_ids_parse(const char *list, json_t *ids);

json_int_t member_number(const json_t *object, const char *key);

/* The object of the array that has this number under the key, or NULL. */
json_t *item_with(const json_t *array, const char *key, json_int_t number);
bool has_number(const json_t *array, json_int_t number);
