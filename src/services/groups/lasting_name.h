/* A name for an entity that outlasts its id, which changes with the GPUs and the MIG layout. */
#pragma once

#include "engine/engine.h"

struct lasting_name {
    enum entity_kind kind;
    char uuid[VALUE_TEXT_SIZE]; /* a link's is its GPU's; empty if the driver has not told it */
    char profile[32];           /* the driver may give an old instance's UUID to another size */
    unsigned link;
};

struct lasting_name lasting_name_of(const struct entity *entity);
bool lasting_name_equal(const struct lasting_name *a, const struct lasting_name *b);
bool lasting_name_is_of(const struct lasting_name *name, const struct entity *entity);
const struct entity *lasting_name_find(const struct engine *engine,
                                       const struct lasting_name *name); /* or NULL */

/* For people. A GPU's is its UUID alone. */
struct lasting_title {
    char text[VALUE_TEXT_SIZE + 64];
};
struct lasting_title lasting_name_title(const struct lasting_name *name);
