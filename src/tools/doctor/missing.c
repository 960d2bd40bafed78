#include "tools/doctor/missing.h"

#include "tools/doctor/paragraph.h"

#include <string.h>

static bool reasons_equal(const struct doc_reason *a, const struct doc_reason *b)
{
    return a->status == b->status && a->layer == b->layer && a->code == b->code &&
           strcmp(a->text, b->text) == 0 && strcmp(a->remedy, b->remedy) == 0;
}

/* One group for each distinct reason. */
static missing_groups group_missing(struct arena *arena, const doc_fields *fields)
{
    missing_groups groups = {0};

    FOR_EACH(field, *fields) {
        size_t at = 0;
        if (field->reason == NULL)
            continue;
        while (at < groups.count && !reasons_equal(groups.items[at].reason, field->reason))
            at++;
        if (at == groups.count)
            *ARRAY_ADD(arena, &groups) = (struct missing_group){field->reason, field->name};
        else
            groups.items[at].names =
                arena_printf(arena, "%s, %s", groups.items[at].names, field->name);
    }
    return groups;
}

static bool groups_equal(const missing_groups *a, const missing_groups *b)
{
    for (size_t i = 0; i < a->count && i < b->count; i++) {
        if (!reasons_equal(a->items[i].reason, b->items[i].reason) ||
            strcmp(a->items[i].names, b->items[i].names) != 0)
            return false;
    }
    return a->count == b->count;
}

void missing_print(struct missing_record *record, int indent, const char *owner,
                   const doc_fields *fields)
{
    struct arena *arena = &record->arena;
    missing_groups groups = group_missing(arena, fields);

    if (groups.count == 0)
        return;
    FOR_EACH(earlier, record->lists) {
        if (groups_equal(&groups, &earlier->groups)) {
            say(indent, "The rest are missing as on %s.", earlier->owner);
            return;
        }
    }
    FOR_EACH(group, groups) {
        say(indent, "%s: %s", status_name(group->reason->status), group->names);
        say_reason(indent + 2, group->reason);
    }
    *ARRAY_ADD(arena, &record->lists) = (struct missing_list){arena_text(arena, owner), groups};
}
