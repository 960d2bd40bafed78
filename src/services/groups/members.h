/* The entities of a group or job. A GPU chosen before it has told its UUID joins when it does. */
#pragma once

#include "base/optional.h"
#include "services/groups/lasting_name.h"

/* Starts zeroed. */
struct members {
    struct {
        struct lasting_name *items;
        size_t count;
    } names;
    bool awaited[MAX_GPUS]; /* by the GPU's number */
};

struct members members_copy(const struct members *members);
void members_clear(struct members *members);

bool members_have(const struct members *members, const struct lasting_name *name);
bool members_include(const struct members *members, const struct entity *entity); /* or await it */
size_t members_count(const struct members *members, enum entity_kind kind);

/* These do nothing if it is there, or not there, already. */
void members_add(struct members *members, const struct lasting_name *name);
void members_remove(struct members *members, const struct lasting_name *name);

/* The numbers of the awaited GPUs, as a record has them. */
integer_array members_list_awaited(const struct members *members, struct arena *arena);
void members_await(struct members *members, const integer_array *ids);
bool members_are_known(const struct members *members);

/* Takes in the GPUs that have answered, and gives up those that do not exist. True if any. */
bool members_catch_up(struct members *members, const struct engine *engine);

/* Whether the engine has a GPU for each one that the driver lists. */
bool gpus_are_listed(const struct engine *engine);
