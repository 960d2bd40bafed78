/* The keys of the commands on policies. */
#include "codec/commands.h"
#include "codec/documents.h"

static const char *name_of_condition(unsigned value)
{
    return policy_condition_name(value);
}

static const struct enum_names condition_names = {name_of_condition, POLICY_CONDITION_COUNT,
                                                  POLICY_CONDITION_COUNT};

/* clang-format off */
#define GROUP {VALUE(REQUEST, group.id), .key = "group", .max = INT64_MAX}
#define THRESHOLD(name) {VALUE(struct policy_terms, name), .omit = true, .max = POLICY_MAX_THRESHOLD}

const struct schema policy_terms_schema = SCHEMA(
    {VALUE(struct policy_terms, ecc), .omit = true},
    {VALUE(struct policy_terms, pcie), .omit = true},
    {VALUE(struct policy_terms, nvlink), .omit = true},
    {VALUE(struct policy_terms, xid), .omit = true},
    THRESHOLD(max_pages), THRESHOLD(max_celsius), THRESHOLD(max_watts),
    {VALUE(struct policy_terms, action), .omit = true, .max = POLICY_MAX_ACTION},
    {VALUE(struct policy_terms, validation), .omit = true, .max = POLICY_MAX_VALIDATION});

static const struct schema condition_schema = SCHEMA(
    {ENUM(struct doc_condition, condition, condition_names), .required = true},
    {VALUE(struct doc_condition, field)},
    {VALUE(struct doc_condition, value)},
    {VALUE(struct doc_condition, unwatched)},
    {VALUE(struct doc_condition, notices)},
    {VALUE(struct doc_condition, last_notice)});

static const struct schema policy_schema = SCHEMA(
    {VALUE(struct doc_policy, gpu), .max = MAX_GPUS - 1},
    {VALUE(struct doc_policy, uuid)},
    {OBJECT(struct doc_policy, terms, policy_terms_schema)},
    {OBJECTS(struct doc_policy, conditions, condition_schema)});

static const struct schema notice_schema = SCHEMA(
    {VALUE(struct doc_notice, gpu)},
    {VALUE(struct doc_notice, time)},
    {ENUM(struct doc_notice, condition, condition_names), .required = true},
    {VALUE(struct doc_notice, field)},
    {VALUE(struct doc_notice, value)},
    {VALUE(struct doc_notice, uncorrectable_pages), .omit = true});

const struct schema policy_set_request = SCHEMA(GROUP, {OBJECT(REQUEST, policy.terms, policy_terms_schema)});
const struct schema policy_get_request = SCHEMA(GROUP, {VALUE(REQUEST, policy.after), .omit = true, .max = INT64_MAX});
const struct schema policy_reply = SCHEMA(
    {OBJECTS(REPLY, policies, policy_schema)},
    {OBJECTS(REPLY, notices.list, notice_schema), .key = "notices"},
    {VALUE(REPLY, notices.cursor)},
    {VALUE(REPLY, notices.lost), .omit = true});
/* clang-format on */
