#include "sources/nvidia/pm/planning.h"

#include "model/fields/catalog_fields.h"
#include "sources/nvidia/catalog/complete.h"

#include <stdlib.h>

static enum status item_by_name(struct plan *plan, const struct catalog *catalog,
                                const struct field *field, struct requested_names *names,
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

enum status plan_request(struct plan *plan, const struct chip *chip, const struct request *request,
                         struct requested_names *names, struct reason *why)
{
    struct catalog *catalog = NULL;
    enum status status = STATUS_OK;

    plan_init(plan);
    for (size_t i = 0; i < request->field_count && status == STATUS_OK; i++) {
        const struct field *field = field_by_id(request->fields[i]);
        if (!field_is_from_catalog(field))
            plan_want(plan, field->id, NULL);
        else if (catalog != NULL || (status = catalog_open(chip, &catalog, why)) == STATUS_OK)
            status = item_by_name(plan, catalog, field, names, why);
    }
    catalog_free(catalog);
    return status;
}

void requested_names_clear(struct requested_names *names)
{
    while (names->count > 0)
        free(names->names[--names->count]);
}
