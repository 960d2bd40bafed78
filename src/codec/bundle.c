/* A bundle is only ever written. */
#include "model/documents/bundle.h"

#include "codec/documents.h"
#include "codec/schema.h"

static json_t *encode_excerpt(const struct member *member, const void *value)
{
    static const struct member lines = {VALUES(struct doc_excerpt, lines)};
    const struct doc_excerpt *excerpt = value;

    (void)member;
    return excerpt->readable ? member_encode(&lines, &excerpt->lines) : json_null();
}

static json_t *encode_capabilities(const struct member *member, const void *value)
{
    const doc_capability_list *list = value;
    json_t *json = json_object();

    FOR_EACH(entry, *list)
        json_object_set_new(json, entry->process, encode_excerpt(member, &entry->excerpt));
    return json;
}

static const struct value_type type_excerpt = {.encode = encode_excerpt};
static const struct value_type type_capabilities = {.encode = encode_capabilities};

/* clang-format off */
static const struct schema kernel_schema = SCHEMA(
    {VALUE(struct doc_kernel, release)},
    {VALUE(struct doc_kernel, version)},
    {VALUE(struct doc_kernel, machine)});

const struct schema bundle_schema = SCHEMA(
    {VALUE(struct doc_bundle, version)},
    {VALUE(struct doc_bundle, warpgauge)},
    {VALUE(struct doc_bundle, glibc)},
    {OBJECT(struct doc_bundle, kernel, kernel_schema)},
    {VALUE(struct doc_bundle, uid)},
    {CUSTOM(struct doc_bundle, capabilities, &type_capabilities)},
    {CUSTOM(struct doc_bundle, driver_version, &type_excerpt)},
    {CUSTOM(struct doc_bundle, driver_params, &type_excerpt)},
    {CUSTOM(struct doc_bundle, kernel_log, &type_excerpt)},
    {POINTER(struct doc_bundle, status, status_schema)});
/* clang-format on */
