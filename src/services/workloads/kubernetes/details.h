/* What the API server adds to the kubelet's claims. */
#pragma once

#include "config/kubernetes_options.h"
#include "services/workloads/kubernetes/api.h"

enum {
    MAX_LABELS_MIB = 4 /* of all pods together, and again of all claims */
};

struct detail_source {
    const char *subject; /* for the log */
    /* The key under which a claim's details are filed; false if it needs none. */
    bool (*key_of)(const json_t *claim, struct buffer *key);
    /* `wanted` has a claim for each key. An object with the details that were found; or NULL. */
    json_t *(*fetch)(const struct api *api, const struct kubernetes_options *options,
                     const json_t *wanted, struct buffer *error);
    bool never_changes; /* so each key is fetched only once */
};

/* Details are merged into the claim: "uid" and "labels"; "device" and more of "dra"; "admin". */
extern const struct detail_source pod_details, dra_details, admin_details;

/* Whether it is a claim of the pod that this program runs in. */
bool claim_is_own(const json_t *claim, const struct api *api);

/* NULL unless it is a string that may go into a claim. */
const char *detail_text(const json_t *value);

/* Adds the labels' size as JSON to *spent_bytes, and says whether that is within the limit. */
bool detail_labels_fit(const json_t *labels, size_t *spent_bytes);
