/* What the API server adds to the kubelet's claims. */
#pragma once

#include "base/text_map.h"
#include "config/kubernetes_options.h"
#include "services/workloads/claims.h"

struct api;

enum {
    MAX_LABELS_MIB = 4 /* of all pods together, and again of all claims */
};

/* What one source has found for one key. The members of the other sources stay zeroed. */
struct details {
    bool found;
    struct arena arena; /* holds all that the members point to */

    const char *uid;
    text_pairs labels;
    size_t label_bytes; /* as JSON */

    const char *device, *mig_uuid, *mig_profile;

    bool is_admin;
};

/* The values of a source's map. */
struct wanted_details {
    const struct claim *claim; /* one of those that have the key */
    struct details details;
    int64_t generation; /* during a fetch: of the newest pool that had the device */
    bool was_asked;     /* likewise */
};

struct detail_source {
    const char *subject; /* for the log */
    /* The key under which a claim's details are filed; false if it needs none. */
    bool (*key_of)(const struct claim *claim, struct buffer *key);
    /* Fills in the details that it finds. After false, none of them count. */
    bool (*fetch)(const struct api *api, const struct kubernetes_options *options,
                  const struct text_map *wanted, struct buffer *error);
    bool never_changes; /* so each key is fetched only once */
};

extern const struct detail_source pod_details, dra_details, admin_details;

void details_clear(struct details *details);
bool details_equal(const struct details *a, const struct details *b);

/* Whether it is a claim of the pod that this program runs in. */
bool claim_is_own(const struct claim *claim, const struct api *api);

/* Adds the labels' size to *spent_bytes, and says whether that is within the limit. */
bool detail_labels_fit(size_t label_bytes, size_t *spent_bytes);
