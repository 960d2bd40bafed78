/* Hardware metrics that a user asked for by name, as fields like any other. */
#pragma once

#include "model/fields/field.h"

enum {
    FIRST_CATALOG_FIELD = 10000,
    MAX_CATALOG_FIELDS = 256
};

/* Whether it has the shape of a catalog name. Only a chip can say whether it exists. */
bool is_catalog_name(const char *name);

/* Its field, which lasts; and the Prometheus name for it. NULL when there are too many. */
const struct field *catalog_field_add(const char *name, char exported[FIELD_NAME_SIZE]);

/* In a worker: takes over the engine's numbering. False if either is out of range. */
bool catalog_field_adopt(unsigned id, const char *name);

const struct field *catalog_field_by_id(unsigned id); /* NULL if there is none */

static inline bool field_is_from_catalog(const struct field *field)
{
    return field->id >= FIRST_CATALOG_FIELD;
}
