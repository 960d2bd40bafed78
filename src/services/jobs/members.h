/* The GPUs of a group or job. One that is chosen before it has told its UUID joins when it does. */
#pragma once

#include "engine/engine.h"

#include <jansson.h>

struct members {
    json_t *uuids;
    bool awaited[MAX_GPUS]; /* by the GPU's number */
};

/* From a record's "uuids" and "awaited"; empty for NULL. */
struct members members_restore(const json_t *record);
struct members members_copy(const struct members *members);
void members_clear(struct members *members);

/* The numbers for a record's "awaited"; NULL if there are none. */
json_t *members_awaited(const struct members *members);
bool members_are_known(const struct members *members);

/* Takes in the GPUs that have answered, and gives up those that do not exist. True if any. */
bool members_catch_up(struct members *members, const struct engine *engine);

/* Whether the engine has a GPU for each one that the driver lists. */
bool gpus_are_listed(const struct engine *engine);
