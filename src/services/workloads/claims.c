#include "services/workloads/claims.h"

#include <string.h>

const char *claim_kind_name(enum claim_kind kind)
{
    static const char *const names[CLAIM_KINDS] = {
        [CLAIMS_PODS] = "pods", [CLAIMS_JOBS] = "jobs", [CLAIMS_CONTAINERS] = "containers"};

    return names[kind];
}

static bool dra_equal(const struct dra_names *a, const struct dra_names *b)
{
    if (a == NULL || b == NULL)
        return a == b;
    for (enum dra_name name = 0; name < DRA_NAME_COUNT; name++) {
        if (strcmp(a->of[name], b->of[name]) != 0)
            return false;
    }
    return true;
}

bool claim_equal(const struct claim *a, const struct claim *b)
{
    return strcmp(a->device, b->device) == 0 && strcmp(a->job, b->job) == 0 &&
           strcmp(a->pod, b->pod) == 0 && strcmp(a->namespace, b->namespace) == 0 &&
           strcmp(a->container, b->container) == 0 && strcmp(a->uid, b->uid) == 0 &&
           a->show_uid == b->show_uid && text_pairs_equal(a->labels, b->labels) &&
           dra_equal(a->dra, b->dra) && a->is_of_runtime == b->is_of_runtime &&
           strcmp(a->failure, b->failure) == 0;
}

struct claim claim_copy(struct arena *arena, const struct claim *claim)
{
    struct dra_names *dra = claim->dra != NULL ? arena_alloc(arena, 1, sizeof(*dra)) : NULL;

    for (enum dra_name name = 0; dra != NULL && name < DRA_NAME_COUNT; name++)
        dra->of[name] = arena_text(arena, claim->dra->of[name]);
    return (struct claim){.device = arena_text(arena, claim->device),
                          .job = arena_text(arena, claim->job),
                          .pod = arena_text(arena, claim->pod),
                          .namespace = arena_text(arena, claim->namespace),
                          .container = arena_text(arena, claim->container),
                          .uid = arena_text(arena, claim->uid),
                          .show_uid = claim->show_uid,
                          .labels = text_pairs_copy(arena, claim->labels),
                          .dra = dra,
                          .is_of_runtime = claim->is_of_runtime,
                          .failure = arena_text(arena, claim->failure)};
}

struct claim_set *claim_set_new(void)
{
    return claim_set_retain(xcalloc(1, sizeof(struct claim_set)));
}

struct claim_set *claim_set_retain(struct claim_set *set)
{
    if (set != NULL)
        set->references++;
    return set;
}

void claim_set_release(struct claim_set *set)
{
    if (set == NULL || --set->references > 0)
        return;
    arena_free(&set->arena);
    free(set);
}

void claim_set_add(struct claim_set *set, const struct claim *claim)
{
    struct claim copy = claim_copy(&set->arena, claim);

    *ARRAY_ADD(&set->arena, set) = copy;
}

bool claim_set_equal(const struct claim_set *a, const struct claim_set *b)
{
    for (size_t i = 0; i < a->count && a->count == b->count; i++) {
        if (!claim_equal(&a->items[i], &b->items[i]))
            return false;
    }
    return a->count == b->count;
}

void claim_set_write(const struct claim_set *set, struct buffer *out)
{
    codec_write_list(&claim_schema, set->items, set->count, sizeof(*set->items), out);
}

struct claim_set *claim_set_read(const struct buffer *text)
{
    struct claim_set *set = claim_set_new();

    set->items =
        codec_read_list(&claim_schema, text, &set->arena, sizeof(*set->items), &set->count);
    if (set->items != NULL)
        return set;
    claim_set_release(set);
    return NULL;
}

bool claim_set_fits(const struct claim_set *set)
{
    size_t bytes = strlen("[");

    FOR_EACH(claim, *set)
        bytes += codec_size(&claim_schema, claim) + strlen(",");
    return bytes <= MAX_CLAIMS_BYTES;
}
