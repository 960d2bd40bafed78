/* Claims, matched to devices and written out as labels when they change instead of in a scrape. */
#pragma once

#include "base/text_map.h"
#include "config/serve_options.h"
#include "outputs/prometheus/exposition.h"
#include "services/workloads/claims.h"
#include "services/workloads/device_id.h"

#define POD_INFO_NAME "warpgauge_pod_info"

enum {
    MAX_ROWS_PER_DEVICE = 1024
};

struct pod_holder {
    const struct claim *claim;
    int64_t share;
    bool labels_rows;       /* if not, only the join series names it */
    struct labels copied;   /* the pod's own labels */
    struct labels identity; /* no two holders that label rows have the same */
};

struct device_pods {
    struct pod_holder *items;
    size_t count;
    size_t row_count;        /* how many of them label rows */
    size_t runtime_count;    /* how many of those are a runtime's containers */
    size_t left_out;         /* to stay within MAX_ROWS_PER_DEVICE */
    struct buffer info_rows; /* the device's lines of POD_INFO_NAME */
};

/* A pod's row replaces the plain one. That of a runtime's container is a copy beside it. */
static inline bool device_pods_keep_plain_row(const struct device_pods *pods)
{
    return pods->row_count == pods->runtime_count;
}

/* Writes out the pod's labels. Its claim must outlive the list. `seen` has the identities so far.
 */
void device_pods_add(struct device_pods *pods, struct pod_holder pod,
                     const struct serve_options *options, struct text_map *seen);
void device_pods_clear(struct device_pods *pods);

struct device_claims {
    struct device_pods pods;
    const char **jobs; /* their ids, which may repeat */
    size_t job_count;
};

/* Each list is of words that have a space on both sides. */
struct device_facts {
    struct device_id names;
    bool is_divided;                 /* a GPU whose pods and jobs are shown on its instances */
    struct buffer compute_instances; /* their UUIDs */
    struct buffer active; /* the ids of the pods and containers that have a process on it */
};

struct claim_index;

/* The options must outlive it. */
struct claim_index *claim_index_new(const struct serve_options *options);
void claim_index_free(struct claim_index *index); /* accepts NULL */

/* Replaces those of their kind, and keeps a reference of its own. NULL is for none. */
void claim_index_set(struct claim_index *index, enum claim_kind kind, struct claim_set *claims);

/* Why the runtime's containers may be old or incomplete, or "". NULL before its first answer. */
const char *claim_index_runtime_failure(const struct claim_index *index);

/* Valid until the claims or the facts change. `own_labels` must follow from the device's names
 * alone. */
const struct device_claims *claim_index_find(struct claim_index *index,
                                             const struct device_facts *device,
                                             const struct labels *own_labels);

/* Forgets the devices that nobody has asked about since the last sweep. */
void claim_index_sweep(struct claim_index *index);
