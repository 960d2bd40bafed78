/* An entity's readings as members of a document. */
#pragma once

#include "outputs/status/status.h"

/* Those of the chosen fields that the entity has a value of its own for, with their names. */
doc_fields describe_own_fields(struct arena *arena, const struct entity *entity,
                               const struct field_choice *choice);
