#include "services/workloads/kubernetes/details.h"

#include <string.h>

void details_clear(struct details *details)
{
    arena_free(&details->arena);
    *details = (struct details){0};
}

static bool same_text(const char *a, const char *b)
{
    return a == NULL || b == NULL ? a == b : strcmp(a, b) == 0;
}

bool details_equal(const struct details *a, const struct details *b)
{
    return a->found == b->found && same_text(a->uid, b->uid) &&
           text_pairs_equal(a->labels, b->labels) && same_text(a->device, b->device) &&
           same_text(a->mig_uuid, b->mig_uuid) && same_text(a->mig_profile, b->mig_profile) &&
           a->is_admin == b->is_admin;
}

bool detail_labels_fit(size_t label_bytes, size_t *spent_bytes)
{
    *spent_bytes += label_bytes;
    return *spent_bytes <= MAX_LABELS_MIB * MIB;
}
