#include "model/documents/groups.h"

#include "codec/documents.h"
#include "codec/schema.h"

/* clang-format off */
const struct schema group_schema = SCHEMA(
    {VALUE(struct doc_group, id)},
    {VALUE(struct doc_group, name), .verbatim = true},
    {VALUES(struct doc_group, gpus)},
    {OBJECTS(struct doc_group, entities, entity_ref_schema), .omit = true},
    {VALUES(struct doc_group, absent), .verbatim = true},
    {VALUES(struct doc_group, absent_entities), .omit = true},
    {VALUE(struct doc_group, health_mask)},
    {VALUE(struct doc_group, owner), .omit = true});

const struct schema field_group_schema = SCHEMA(
    {VALUE(struct doc_field_group, id)},
    {VALUE(struct doc_field_group, name), .verbatim = true},
    {VALUES(struct doc_field_group, fields), .required = true},
    {VALUE(struct doc_field_group, owner), .omit = true});
/* clang-format on */
