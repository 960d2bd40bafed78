#include "services/workloads/holder_list.h"

#include "base/text_map.h"

static bool has_all(text_array texts, text_array wanted)
{
    struct text_map present = {0};
    bool has = true;

    FOR_EACH(text, texts)
        text_map_add(&present, *text);
    FOR_EACH(text, wanted)
        has &= text_map_get(&present, *text) != NULL;
    text_map_free(&present);
    return has;
}

bool holder_list_equal(const struct holder_list *a, const struct holder_list *b)
{
    if (a == NULL || b == NULL)
        return a == b;
    if (a->pods.count != b->pods.count || a->jobs.count != b->jobs.count)
        return false;
    for (size_t i = 0; i < a->pods.count; i++) {
        const struct pod_share *pod = &a->pods.items[i], *other = &b->pods.items[i];
        if (pod->share != other->share || !claim_equal(&pod->claim, &other->claim))
            return false;
    }
    return has_all(a->jobs, b->jobs);
}

struct holder_list *holder_list_copy(const struct holder_list *list)
{
    if (list == NULL)
        return NULL;
    struct holder_list *copy = xcalloc(1, sizeof(*copy));
    FOR_EACH(pod, list->pods) {
        struct claim claim = claim_copy(&copy->arena, &pod->claim);
        *ARRAY_ADD(&copy->arena, &copy->pods) = (struct pod_share){claim, pod->share};
    }
    FOR_EACH(job, list->jobs) {
        const char *id = arena_text(&copy->arena, *job);
        *ARRAY_ADD(&copy->arena, &copy->jobs) = id;
    }
    return copy;
}

void holder_list_free(struct holder_list *list)
{
    if (list != NULL)
        arena_free(&list->arena);
    free(list);
}
