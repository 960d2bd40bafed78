/* What the API server adds to the kubelet's claims. */
#pragma once

#include "config/kubernetes_options.h"
#include "kubernetes/api.h"

struct detail_source {
    const char *subject; /* for the log */
    /* The key under which a claim's details are filed; false if it needs none. */
    bool (*key_of)(const json_t *claim, struct buffer *key);
    /* An object with the details of those keys of `wanted` that the server knows; or NULL. */
    json_t *(*fetch)(const struct api *api, const struct kubernetes_options *options,
                     const json_t *wanted, struct buffer *error);
};

/* Details are merged into the claim: "uid" and "labels"; "device" and more of "dra". */
extern const struct detail_source pod_details, dra_details;
