/* Reading from the API server as the pod's service account. Each call blocks for up to 10 s. */
#pragma once

#include "base/clock.h"
#include "services/workloads/kubernetes/list_page.h"

#define API_DEADLINE_NS (10 * SECOND)

/* Of resource.k8s.io, in the order in which they are tried. */
extern const char *const api_dra_versions[3];

struct api {
    const char *account_dir; /* holds token and ca.crt */
    int stop_fd;             /* a call ends when this is readable; or -1 */
};

struct api_list {
    const char *path;
    const char *more_fields; /* to select by, after the node's name: "" or ",key=value" */
    bool metadata_only;
    item_visitor *visit;
    void *context;
};

enum api_outcome {
    API_DONE,
    API_NOT_FOUND,
    API_FAILED,
};

/* Visits the objects of this node, $NODE_NAME; never those of the whole cluster. */
enum api_outcome api_list_on_node(const struct api *api, const struct api_list *list,
                                  struct buffer *error);

struct api_claim {
    const char *space, *name;
    int64_t deadline_ns;
};

/* A ResourceClaim, for the caller to release; or NULL. */
json_t *api_read_resource_claim(const struct api *api, const struct api_claim *claim,
                                struct buffer *error);

/* Appends one key of the ConfigMap "namespace:name". */
bool api_read_configmap(const struct api *api, const char *place, const char *key,
                        struct buffer *text, struct buffer *error);

/* The string under the key if it is short enough for a claim; else NULL. */
const char *api_name_at(const json_t *object, const char *key);
