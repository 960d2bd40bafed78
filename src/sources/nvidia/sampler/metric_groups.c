#include "sources/nvidia/sampler/metric_groups.h"

#include "sources/nvidia/sampler/recipes.h"

static unsigned group_of(const struct field *field)
{
    if (field->kind == KIND_CUMULATIVE)
        return 2;
    return field->id < 1040 ? 0 : 1;
}

bool metric_group_offers(unsigned group, const struct field *field, unsigned families,
                         enum source source)
{
    if (!field_is_profiling(field) || group_of(field) != group)
        return false;
    if (source == SOURCE_GPM)
        return field->gpm_id != 0;
    return recipe_next(field->id, families, NULL) != NULL;
}
