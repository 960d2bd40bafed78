#include "tools/inject/fault_format.h"

#include "codec/schema.h"

/* clang-format off */
const struct schema fault_keys_schema = SCHEMA(
    {VALUE(struct fault_keys, kind)},
    {VALUE(struct fault_keys, call), .omit = true, .verbatim = true},
    {VALUE(struct fault_keys, until), .omit = true, .verbatim = true},
    {VALUE(struct fault_keys, code), .omit = true},
    {VALUE(struct fault_keys, count), .omit = true},
    {VALUE(struct fault_keys, after), .omit = true},
    {VALUE(struct fault_keys, seconds), .omit = true},
    {VALUE(struct fault_keys, delay), .omit = true},
    {VALUE(struct fault_keys, field), .omit = true},
    {VALUE(struct fault_keys, instance), .omit = true},
    {VALUE(struct fault_keys, lock), .omit = true});
/* clang-format on */
