#include "model/documents/common.h"

#include "codec/documents.h"
#include "codec/schema.h"
#include "model/entity.h"
#include "model/hold.h"
#include "model/messages.h"

static const char *entity_kind_name(enum entity_kind kind)
{
    return entity_kind_row(kind)->name;
}

const struct enum_names status_names = {status_name, STATUS_COUNT, STATUS_ERROR};
const struct enum_names source_names = {source_name, SOURCE_COUNT, SOURCE_COUNT};
const struct enum_names hold_names = {hold_name, HOLD_RELEASED + 1, HOLD_PAUSED};
const struct enum_names entity_kind_names = {entity_kind_name, ENTITY_KIND_COUNT,
                                             ENTITY_KIND_COUNT};
static const struct enum_names cause_names = {cause_name, CAUSE_COUNT, CAUSE_OTHER};
static const struct enum_names layer_names = {layer_name, LAYER_COUNT, LAYER_ENGINE};

static json_t *encode_id(const struct member *member, const void *value)
{
    return *(const unsigned *)value == ENTITY_EVERY ? NULL : type_unsigned.encode(member, value);
}

static bool decode_id(const struct member *member, const json_t *json, void *value,
                      struct decoder *decoder)
{
    *(unsigned *)value = ENTITY_EVERY;
    return json == NULL || type_unsigned.decode(member, json, value, decoder);
}

static const struct value_type type_id = {encode_id, decode_id, "a whole number",
                                          NULL,      true,      false};

/* clang-format off */
const struct schema reason_schema = SCHEMA(
    {ENUM(struct doc_reason, status, status_names), .required = true},
    {ENUM(struct doc_reason, layer, layer_names), .required = true},
    {ENUM(struct doc_reason, cause, cause_names)},
    {VALUE(struct doc_reason, code)},
    {VALUE(struct doc_reason, text)},
    {VALUE(struct doc_reason, remedy)});

const struct schema trouble_schema = SCHEMA(
    {VALUE(struct doc_trouble, part)},
    {VALUE(struct doc_trouble, text)});

const struct schema entity_ref_schema = SCHEMA(
    {ENUM(struct entity_ref, kind, entity_kind_names), .required = true},
    {VALUE(struct entity_ref, id), .max = INT32_MAX});

const struct schema entity_choice_schema = SCHEMA(
    {ENUM(struct entity_ref, kind, entity_kind_names), .required = true},
    {CUSTOM(struct entity_ref, id, &type_id), .omit = true, .max = INT32_MAX});
/* clang-format on */
