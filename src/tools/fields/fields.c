/* `warpgauge fields`: the field table as tab-separated text, from which the reference is made. */
#include "model/fields/field.h"
#include "sources/nvidia/sampler/recipes.h"
#include "tools/common/commands.h"

#include <limits.h>
#include <stdio.h>

static const char *source_of(const struct field *field)
{
    if (field->kind == KIND_LACKING)
        return "none";
    if (field->kind == KIND_DERIVED)
        return "engine";
    if (field->kind == KIND_DEVICE)
        return "nvml";
    return recipe_next(field->id, UINT_MAX, NULL) != NULL ? "gpm, pm" : "gpm";
}

int fields_main(int count, char **arguments)
{
    if (count > 1) {
        fprintf(stderr, "%s lists every field, and takes no arguments.\n", arguments[0]);
        return 1;
    }
    puts("id\tname\taliases\ttag\tsource\thelp");
    for (size_t i = 0; i < field_count(); i++) {
        const struct field *field = field_at(i);
        printf("%u\t%s\t%s\t%s\t%s\t%s\n", field->id, field->name,
               field->aliases != NULL ? field->aliases : "", field_dmon_column(field).tag,
               source_of(field), field->help);
    }
    return 0;
}
