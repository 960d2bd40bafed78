#include "compat/wire/client/records.h"

#include <string.h>

bool wire_record_take(struct wire_rest *rest, dcgmFieldValue_v2 *out)
{
    struct wire_record record;

    if (rest->size < sizeof(record))
        return false;
    memcpy(&record, rest->bytes, sizeof(record));
    if (record.length < sizeof(record) || record.length > rest->size ||
        record.length > sizeof(record) + sizeof(out->value))
        return false;
    size_t size = record.length - sizeof(record);
    out->version = dcgmFieldValue_version2;
    out->entityGroupId = record.entity_group;
    out->entityId = record.entity;
    out->fieldId = record.field;
    out->fieldType = record.type;
    out->status = (int32_t)record.status;
    out->unused = record.marks;
    out->ts = record.time_us;
    if (record.type == DCGM_FT_BINARY) {
        memset(out->value.blob, 0, sizeof(out->value.blob));
    } else if (record.type == DCGM_FT_STRING) {
        size = size < sizeof(out->value.str) ? size : sizeof(out->value.str) - 1;
        out->value.str[size] = '\0';
    } else if (size != sizeof(out->value.i64)) {
        return false;
    }
    memcpy(&out->value, rest->bytes + sizeof(record), size);
    rest->bytes += record.length;
    rest->size -= record.length;
    return true;
}
