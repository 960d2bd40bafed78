#include "model/fields/catalog_fields.h"

#include <ctype.h>
#include <string.h>

#define PREFIX "warpgauge_hw_"

/* Only ever added to, so that other threads can use the fields that they were told of. */
static const struct field *fields[MAX_CATALOG_FIELDS];

bool is_catalog_name(const char *name)
{
    const char *unit_end = strstr(name, "__");

    for (const char *c = name; *c != '\0'; c++) {
        if (!isalnum((unsigned char)*c) && *c != '_' && *c != '.')
            return false;
    }
    return unit_end != NULL && unit_end != name && strncasecmp(name, "DCGM", 4) != 0 &&
           strlen(name) + sizeof(PREFIX) <= FIELD_NAME_SIZE;
}

static void export_name(const char *name, char exported[FIELD_NAME_SIZE])
{
    char *end = stpcpy(exported, PREFIX);

    for (; *name != '\0'; name++)
        *end++ = (char)(*name == '.' ? '_' : tolower((unsigned char)*name));
    *end = '\0';
}

bool catalog_field_adopt(unsigned id, const char *name)
{
    if (id - FIRST_CATALOG_FIELD >= MAX_CATALOG_FIELDS || !is_catalog_name(name))
        return false;
    if (catalog_field_by_id(id) != NULL)
        return true;

    struct field *field = xcalloc(1, sizeof(*field));
    char *copy = xstrdup(name);
    *field = (struct field){.id = (uint16_t)id,
                            .kind = KIND_MEAN,
                            .type = TYPE_REAL,
                            .name = copy,
                            .unit = copy,
                            .help = "A hardware metric: its mean over the measured time, or for a "
                                    "count its rate per second."};
    fields[id - FIRST_CATALOG_FIELD] = field;
    return true;
}

const struct field *catalog_field_add(const char *name, char exported[FIELD_NAME_SIZE])
{
    unsigned at = 0;

    export_name(name, exported);
    for (; at < MAX_CATALOG_FIELDS && fields[at] != NULL; at++) {
        if (strcasecmp(fields[at]->name, name) == 0)
            return fields[at];
    }
    return catalog_field_adopt(FIRST_CATALOG_FIELD + at, name) ? fields[at] : NULL;
}

const struct field *catalog_field_by_id(unsigned id)
{
    return id - FIRST_CATALOG_FIELD < MAX_CATALOG_FIELDS ? fields[id - FIRST_CATALOG_FIELD] : NULL;
}
