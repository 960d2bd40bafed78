#include "model/fields/dcgm_meta.h"

#include "model/fields/field.h"

#include <stdlib.h>

enum {
    PLAIN_WIDTH = 5
};

static const struct dcgm_field_row rows[] = {
#include "model/fields/rows/dcgm_meta.inc"
};

static int compare_id(const void *key, const void *row)
{
    unsigned wanted = *(const unsigned *)key, id = ((const struct dcgm_field_row *)row)->id;

    return (wanted > id) - (wanted < id);
}

static const struct dcgm_field_row *find(unsigned id)
{
    return bsearch(&id, rows, ARRAY_LEN(rows), sizeof(rows[0]), compare_id);
}

const struct dcgm_field_row *dcgm_field_by_id(unsigned id)
{
    const struct dcgm_field_row *row = find(id);

    return row != NULL && row->type != 0 ? row : NULL;
}

struct dmon_column field_dmon_column(const struct field *field)
{
    const struct dcgm_field_row *row = find(field->id);

    if (row == NULL)
        return (struct dmon_column){"OTHER", "", field->name, PLAIN_WIDTH};

    return (struct dmon_column){row->tag, row->unit, row->long_tag, row->width};
}
