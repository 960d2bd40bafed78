#include "model/fields/field.h"

#include <stdlib.h>

enum {
    PLAIN_WIDTH = 5
};

/* No pointers: the rows need no relocation, so they cost nothing until they are read. */
static const struct dmon_row {
    uint16_t id;
    char tag[10], unit[4];
    uint8_t width;
    char long_tag[49];
} rows[] = {
#include "model/fields/rows/dmon_columns.inc"
};

static int compare_id(const void *key, const void *row)
{
    return ((const struct field *)key)->id - ((const struct dmon_row *)row)->id;
}

struct dmon_column field_dmon_column(const struct field *field)
{
    const struct dmon_row *row = bsearch(field, rows, ARRAY_LEN(rows), sizeof(rows[0]), compare_id);

    if (row == NULL)
        return (struct dmon_column){"OTHER", "", field->name, PLAIN_WIDTH};
    const char *long_tag = row->long_tag[0] != '\0' ? row->long_tag : field->name;
    return (struct dmon_column){row->tag, row->unit, long_tag, row->width};
}
