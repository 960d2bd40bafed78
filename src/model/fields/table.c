/* The field table. Its rows are in rows/, split by range of id. */
#include "model/fields/field.h"

#include "model/fields/catalog_fields.h"

#include "model/fields/rows/macros.h"

#include <stdlib.h>

static const struct field fields[] = {
/* clang-format off */
#include "model/fields/rows/identity.inc"
#include "model/fields/rows/operation.inc"
#include "model/fields/rows/memory_errors.inc"
#include "model/fields/rows/nvlink.inc"
#include "model/fields/rows/virtual.inc"
#include "model/fields/rows/nvswitch.inc"
#include "model/fields/rows/profiling.inc"
#include "model/fields/rows/interconnect.inc"
#include "model/fields/rows/management.inc"
#include "model/fields/rows/base_units.inc"
#include "model/fields/rows/exporter.inc"
    /* clang-format on */
};

size_t field_count(void)
{
    return ARRAY_LEN(fields);
}

const struct field *field_at(size_t index)
{
    return &fields[index];
}

size_t field_index(const struct field *field)
{
    return (size_t)(field - fields);
}

static int compare_id(const void *key, const void *row)
{
    unsigned wanted = *(const unsigned *)key;
    unsigned id = ((const struct field *)row)->id;

    return (wanted > id) - (wanted < id);
}

const struct field *field_by_id(unsigned id)
{
    if (id >= FIRST_CATALOG_FIELD)
        return catalog_field_by_id(id);
    return bsearch(&id, fields, ARRAY_LEN(fields), sizeof(fields[0]), compare_id);
}

static bool is_link_of(const struct field *row, const struct field *field, unsigned link)
{
    if (row->entity != ENTITY_GPU || row->kind != field->kind)
        return false;
    if (field->gpm_id != 0)
        return row->gpm_id == field->gpm_id + 2 * link;
    return row->nvml.call == field->nvml.call && row->nvml.argument == field->nvml.argument &&
           row->nvml.part == (int)link;
}

const struct field *field_of_link(const struct field *field, unsigned link)
{
    for (size_t i = 0; i < ARRAY_LEN(fields); i++) {
        if (is_link_of(&fields[i], field, link))
            return &fields[i];
    }
    return field;
}
