#include "worker/pm_wishes.h"

#include "catalog/complete.h"
#include "fields/catalog_fields.h"

#include <stdlib.h>

static enum status wish_by_name(struct plan *plan, const struct catalog *catalog,
                                const struct field *field, struct wished_names *names,
                                struct reason *why)
{
    char full[CATALOG_NAME_SIZE];
    struct suggestions similar;
    enum status status = catalog_complete(catalog, field->name, full, &similar, why);

    if (status != STATUS_OK && status != STATUS_UNSUPPORTED)
        return status;
    if (plan->item_count == PLAN_MAX_ITEMS)
        return STATUS_OK;
    names->names[names->count] = xstrdup(status == STATUS_OK ? full : field->name);
    plan_want(plan, field->id, names->names[names->count++]);
    if (status == STATUS_UNSUPPORTED)
        reason_set(&plan->items[plan->item_count - 1].why, status, "%s%s%s", why->text,
                   similar.count > 0 ? "; the nearest is " : "",
                   similar.count > 0 ? similar.best[0].name : "");
    return STATUS_OK;
}

enum status plan_wishes(struct plan *plan, const struct chip *chip, const struct request *request,
                        struct wished_names *names, struct reason *why)
{
    struct catalog *catalog = NULL;
    enum status status = STATUS_OK;

    plan_init(plan);
    for (size_t i = 0; i < request->field_count && status == STATUS_OK; i++) {
        const struct field *field = field_by_id(request->fields[i]);
        if (!field_is_from_catalog(field))
            plan_want(plan, field->id, NULL);
        else if (catalog != NULL || (status = catalog_open(chip, &catalog, why)) == STATUS_OK)
            status = wish_by_name(plan, catalog, field, names, why);
    }
    catalog_free(catalog);
    return status;
}

void wished_names_clear(struct wished_names *names)
{
    while (names->count > 0)
        free(names->names[--names->count]);
}
