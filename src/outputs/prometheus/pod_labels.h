/* The labels that a container's claim gives to rows. Each list is sorted by name. */
#pragma once

#include "config/serve_options.h"
#include "outputs/prometheus/exposition.h"
#include "services/workloads/claims.h"

/* The pod's own labels, under names that are valid and that no other label has. */
void pod_labels_copy(const struct claim *claim, const struct serve_options *options,
                     struct labels *out);

struct pod_naming {
    bool old_namespace;
    bool with_dra, with_uid;
    int64_t share; /* negative for no vgpu label */
};

/* Those that tell one holder of a device from another: container, namespace, pod and so on. */
void pod_labels_identify(const struct claim *claim, struct pod_naming naming, struct labels *out);
