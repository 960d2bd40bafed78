#include "codec/schema.h"
#include "sources/nvidia/xid/ledger_internal.h"
#include "sources/nvidia/xid/ledger_saved.h"

/* clang-format off */
static const struct schema total_schema = SCHEMA(
    {VALUE(struct saved_total, at_ns)},
    {VALUE(struct saved_total, total), .max = XID_MAX_COUNT});

static const struct schema history_schema = SCHEMA(
    {VALUE(struct saved_history, xid), .max = UINT16_MAX},
    {VALUE(struct saved_history, instance), .min = XID_WHOLE_GPU, .max = XID_MAX_INSTANCE},
    {VALUE(struct saved_history, unlogged), .max = INT64_MAX},
    {ITEMS(struct saved_history, totals, &type_tuple), .schema = &total_schema, .required = true});

static const struct schema latest_schema = SCHEMA(
    {VALUE(struct saved_latest, instance), .min = XID_WHOLE_GPU, .max = XID_MAX_INSTANCE},
    {VALUE(struct saved_latest, xid), .max = UINT16_MAX},
    {VALUE(struct saved_latest, serial), .max = XID_MAX_COUNT},
    {VALUE(struct saved_latest, at_ns), .max = INT64_MAX},
    {VALUE(struct saved_latest, from_backlog), .required = true},
    {VALUE(struct saved_latest, pid)},
    {VALUE(struct saved_latest, process), .verbatim = true},
    {VALUE(struct saved_latest, detail), .verbatim = true},
    {CUSTOM(struct saved_latest, holders, &type_exact_text)},
    {VALUE(struct saved_latest, instance_uuid), .verbatim = true},
    {VALUE(struct saved_latest, instance_is_gone)});

const struct schema saved_ledger_schema = SCHEMA(
    {OBJECTS(struct saved_ledger, counts, history_schema)},
    {OBJECTS(struct saved_ledger, latest, latest_schema)});
/* clang-format on */
