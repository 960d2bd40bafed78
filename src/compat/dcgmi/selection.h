/* The entities that a verb's options choose, by a list or by a group. Functions return an outcome.
 */
#pragma once

#include "compat/dcgmi/entity_list.h"

enum {
    GROUP_ALL_GPUS = 0,
    GROUP_ALL_SWITCHES = 1,
};

/* A group of the engine's. With a kind other than ENTITY_GPU, every entity of that kind instead. */
struct group_choice {
    int64_t id;
    enum entity_kind kind;
};

/* The group that an option names, by number or by word; GROUP_ALL_GPUS if it was not given. */
int option_group_choice(const struct invocation *run, const char *name, struct group_choice *group);

/* The same, for a verb that needs a group of the engine's. */
int option_group(const struct invocation *run, const char *name, int64_t *id);

/*
 * The entities of the list, or else those of the group that are there now. There is at least one.
 * They last until the next read_status.
 */
int option_entities(struct invocation *run, const char *list_name, const char *group_name,
                    listed_entities *chosen);

/* The GPUs of an option that names a group, and the group's name. There is at least one GPU. */
int option_group_gpus(struct invocation *run, const char *name, entity_refs *gpus,
                      const char **group_name);

/* The GPUs that the entities are or belong to, each once. */
entity_refs gpus_of(struct arena *arena, const listed_entities *entities);
