#include "services/history/past.h"

#include <string.h>

static void remove_at(struct past *past, size_t index)
{
    free(past->series[index]);
    memmove(&past->series[index], &past->series[index + 1],
            (--past->count - index) * sizeof(struct gpu_series *));
}

void past_clear(struct past *past)
{
    while (past->count > 0)
        remove_at(past, past->count - 1);
}

static int in_order(const void *first, const void *second)
{
    const struct gpu_series *a = *(struct gpu_series *const *)first,
                            *b = *(struct gpu_series *const *)second;
    int by_card = strcmp(a->name.uuid, b->name.uuid);

    if (a->name.gpu != b->name.gpu)
        return a->name.gpu < b->name.gpu ? -1 : 1;
    if (by_card != 0 || series_is_instance(a) != series_is_instance(b))
        return by_card != 0 ? by_card : series_is_instance(a) - series_is_instance(b);
    return (a->name.instance > b->name.instance) - (a->name.instance < b->name.instance);
}

static bool make_room(struct past *past, bool for_instance, int64_t now)
{
    size_t alike = 0, stalest = 0;

    for (size_t i = 0; i < past->count; i++) {
        if (series_is_instance(past->series[i]) == for_instance &&
            (alike++ == 0 || past->series[i]->newest < past->series[stalest]->newest))
            stalest = i;
    }
    if (alike < MAX_SERIES / 2)
        return true;
    if (past->series[stalest]->newest >= now - 60)
        return false;
    remove_at(past, stalest);
    return true;
}

struct gpu_series *past_series(struct past *past, const struct series_name *name, int64_t now)
{
    struct gpu_series *found = NULL;

    for (size_t i = 0; i < past->count && found == NULL; i++) {
        const struct series_name *each = &past->series[i]->name;
        if (each->instance == name->instance && strcmp(each->uuid, name->uuid) == 0 &&
            strcmp(each->instance_uuid, name->instance_uuid) == 0)
            found = past->series[i];
    }
    if (found != NULL && memcmp(&found->name, name, sizeof(*name)) == 0)
        return found;
    if (found == NULL && !make_room(past, name->instance_uuid[0] != '\0', now))
        return NULL;
    if (found == NULL)
        found = past->series[past->count++] = series_new(name);
    found->name = *name;
    qsort(past->series, past->count, sizeof(struct gpu_series *), in_order);
    return found;
}

void past_forget_old(struct past *past, int64_t now)
{
    for (size_t i = past->count; i-- > 0;) {
        if (past->series[i]->newest < now - HISTORY_DAY_SECONDS)
            remove_at(past, i);
    }
}
