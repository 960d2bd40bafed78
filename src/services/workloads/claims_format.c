/* Claims as an attached exporter sends them, and as they are saved with Xids. */
#include "codec/schema.h"
#include "services/workloads/xid_runs.h"

/* clang-format off */
#define DRA_NAME(name, label) \
    [name] = {CUSTOM(struct dra_names, of[name], &type_exact_text), .key = (label), .omit = true}
static const struct schema dra_schema = SCHEMA(
    DRA_NAME(DRA_CLAIM_NAME, "dra_claim_name"),
    DRA_NAME(DRA_CLAIM_NAMESPACE, "dra_claim_namespace"),
    DRA_NAME(DRA_DEVICE_NAME, "dra_device_name"),
    DRA_NAME(DRA_DRIVER_NAME, "dra_driver_name"),
    DRA_NAME(DRA_MIG_DEVICE_UUID, "dra_mig_device_uuid"),
    DRA_NAME(DRA_MIG_PROFILE, "dra_mig_profile"),
    DRA_NAME(DRA_POOL_NAME, "dra_pool_name"));

#define CLAIM_TEXT(field) {CUSTOM(struct claim, field, &type_exact_text), .omit = true}
const struct schema claim_schema = SCHEMA(
    CLAIM_TEXT(device),
    CLAIM_TEXT(job),
    CLAIM_TEXT(pod),
    CLAIM_TEXT(namespace),
    CLAIM_TEXT(container),
    CLAIM_TEXT(uid),
    {VALUE(struct claim, show_uid), .omit = true},
    {CUSTOM(struct claim, labels, &type_text_pairs), .omit = true},
    {POINTER(struct claim, dra, dra_schema), .omit = true},
    {VALUE(struct claim, is_of_runtime), .omit = true},
    CLAIM_TEXT(failure));

static const struct schema pod_share_schema = SCHEMA(
    {OBJECT(struct pod_share, claim, claim_schema)},
    {VALUE(struct pod_share, share)});

static const struct schema holder_list_schema = SCHEMA(
    {OBJECTS(struct holder_list, pods, pod_share_schema)},
    {CUSTOM(struct holder_list, jobs, &type_text_set)});

const struct schema xid_run_schema = SCHEMA(
    {VALUE(struct xid_run, code), .key = "xid"},
    {VALUE(struct xid_run, first)},
    {VALUE(struct xid_run, last)},
    {POINTER(struct xid_run, holders, holder_list_schema), .required = true});

const struct schema saved_runs_schema = SCHEMA(
    {VALUE(struct saved_runs, version)},
    {OBJECTS(struct saved_runs, of[RUNS_OWN], xid_run_schema), .key = "own", .omit = true},
    {OBJECTS(struct saved_runs, of[RUNS_ATTACHED], xid_run_schema), .key = "attached", .omit = true});
/* clang-format on */

const char *dra_label(enum dra_name name)
{
    return dra_schema.members[name].key;
}
