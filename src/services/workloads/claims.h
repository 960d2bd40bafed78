/* Claims: which container or job holds which device. A text that does not apply is "". */
#pragma once

#include "base/text_pairs.h"
#include "codec/codec.h"

#define MAX_CLAIMS_BYTES (8 * MIB) /* of one kind, as compact JSON */

enum claim_kind {
    CLAIMS_PODS,
    CLAIMS_JOBS,
    CLAIMS_CONTAINERS,
    CLAIM_KINDS
};

/* In the order of their labels' names. */
enum dra_name {
    DRA_CLAIM_NAME,
    DRA_CLAIM_NAMESPACE,
    DRA_DEVICE_NAME,
    DRA_DRIVER_NAME,
    DRA_MIG_DEVICE_UUID,
    DRA_MIG_PROFILE,
    DRA_POOL_NAME,
    DRA_NAME_COUNT
};

struct dra_names {
    const char *of[DRA_NAME_COUNT];
};

struct claim {
    /*
     * The kubelet's device id as it stands, or the name of a job's file; for DRA, the GPU's or MIG
     * device's UUID. With an id of no known form, a pod or a runtime's container holds the devices
     * where it has processes.
     */
    const char *device;
    const char *job;
    const char *pod, *namespace, *container;
    const char *uid;             /* the pod's, if it is known; or the id of a runtime's container */
    bool show_uid;               /* whether every row gets pod_uid */
    text_pairs labels;           /* those of the pod that are to be copied */
    const struct dra_names *dra; /* NULL unless it is a DRA claim */
    bool is_of_runtime;          /* the container is Docker's or Podman's, and has no pod */
    const char *failure;         /* in a claim of nobody: why the set may be old or incomplete */
};

extern const struct schema claim_schema;

const char *claim_kind_name(enum claim_kind kind);
const char *dra_label(enum dra_name name);

bool claim_equal(const struct claim *a, const struct claim *b);

/* In the original, a text may also be NULL. */
struct claim claim_copy(struct arena *arena, const struct claim *claim);

/* Nobody changes a set once it is handed on, and only one thread at a time holds it. */
struct claim_set {
    struct claim *items;
    size_t count, capacity;
    struct arena arena; /* holds the items and all that they point to */
    unsigned references;
};

struct claim_set *claim_set_new(void);
struct claim_set *claim_set_retain(struct claim_set *set); /* accepts NULL */
void claim_set_release(struct claim_set *set);             /* accepts NULL */

void claim_set_add(struct claim_set *set, const struct claim *claim); /* a copy */
bool claim_set_equal(const struct claim_set *a, const struct claim_set *b);

/* The text that an attached exporter sends. Reading gives NULL if it is no array. */
void claim_set_write(const struct claim_set *set, struct buffer *out);
struct claim_set *claim_set_read(const struct buffer *text);
bool claim_set_fits(const struct claim_set *set); /* that text, in MAX_CLAIMS_BYTES */
