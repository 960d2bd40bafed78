/* The schemas of model/documents, for codec_write, codec_print and codec_read. */
#pragma once

#include "codec/codec.h"

extern const struct schema reason_schema, trouble_schema, entity_ref_schema;
extern const struct schema entity_choice_schema; /* with no "id" for ENTITY_EVERY */
extern const struct schema health_schema, node_health_schema, card_schema, verdict_schema;
extern const struct schema health_check_schema, bundle_schema, selftest_schema, check_schema;
extern const struct schema failed_health_check_schema; /* for when there is no verdict to give */
extern const struct schema status_schema, live_schema, readings_schema, gpu_finding_schema,
    holder_schema;
extern const struct schema group_schema, field_group_schema, job_schema, policy_terms_schema;

struct enum_names;
extern const struct enum_names status_names, source_names, hold_names, health_level_names,
    entity_kind_names, check_test_names, check_cause_names;
