/* The self-test's report is only ever written. */
#include "model/documents/selftest.h"

#include "codec/documents.h"
#include "codec/schema.h"

static const struct enum_names result_names = {result_name, RESULT_COUNT, RESULT_ERROR};

/* clang-format off */
#define CHECK_ROWS \
    {VALUE(struct doc_check, load)}, \
    {VALUE(struct doc_check, field)}, \
    {ENUM(struct doc_check, result, result_names)}

static const struct schema check_reason_schema = SCHEMA(
    {ENUM(struct doc_reason, status, status_names)},
    {VALUE(struct doc_reason, text)},
    {VALUE(struct doc_reason, remedy)});

static const struct schema unmeasured_schema = SCHEMA(
    CHECK_ROWS,
    {POINTER(struct doc_check, reason, check_reason_schema)});

static const struct schema measured_schema = SCHEMA(
    CHECK_ROWS,
    {VALUE(struct doc_check, expected)},
    {VALUE(struct doc_check, low)},
    {VALUE(struct doc_check, high)},
    {VALUE(struct doc_check, measured)});
/* clang-format on */

static json_t *encode_check(const struct member *member, const void *value)
{
    const struct doc_check *check = value;

    (void)member;
    return schema_encode(check->reason != NULL ? &unmeasured_schema : &measured_schema, check);
}

static const struct value_type type_check = {.encode = encode_check};

/* clang-format off */
static const struct schema source_test_schema = SCHEMA(
    {VALUE(struct doc_source_test, source)},
    {ENUM(struct doc_source_test, result, result_names)},
    {ITEMS(struct doc_source_test, checks, &type_check)});

const struct schema selftest_schema = SCHEMA(
    {VALUE(struct doc_selftest, version)},
    {VALUE(struct doc_selftest, simulated)},
    {VALUE(struct doc_selftest, gpu)},
    {VALUE(struct doc_selftest, uuid)},
    {VALUE(struct doc_selftest, name)},
    {VALUE(struct doc_selftest, sms)},
    {OBJECTS(struct doc_selftest, sources, source_test_schema)},
    {ENUM(struct doc_selftest, result, result_names)});
/* clang-format on */
