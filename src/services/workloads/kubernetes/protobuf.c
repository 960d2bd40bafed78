#include "services/workloads/kubernetes/protobuf.h"

#include <string.h>

enum wire_type {
    WIRE_VARINT = 0,
    WIRE_FIXED_64 = 1,
    WIRE_DELIMITED = 2,
    WIRE_FIXED_32 = 5,
};

static bool read_varint(struct protobuf *message, uint64_t *out)
{
    *out = 0;
    for (unsigned shift = 0; shift < 64 && message->at < message->end; shift += 7) {
        uint8_t byte = *message->at++;

        *out |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return true;
    }
    return false;
}

/* Reads up to a field's content, and says how many bytes of it are left. */
static bool read_head(struct protobuf *message, uint64_t *tag, uint64_t *length)
{
    uint64_t value;

    if (!read_varint(message, tag) || *tag >> 3 == 0)
        return false;
    switch (*tag & 7) {
    case WIRE_VARINT:
        *length = 0;
        return read_varint(message, &value);
    case WIRE_FIXED_64:
        *length = 8;
        return true;
    case WIRE_FIXED_32:
        *length = 4;
        return true;
    case WIRE_DELIMITED:
        return read_varint(message, length);
    default:
        return false;
    }
}

bool protobuf_next(struct protobuf *message, uint64_t number, struct protobuf *field)
{
    uint64_t tag;
    uint64_t length;

    while (!*message->broken && message->at < message->end) {
        if (!read_head(message, &tag, &length) || length > (uint64_t)(message->end - message->at)) {
            *message->broken = true;
            return false;
        }
        message->at += length;
        if (tag == (number << 3 | WIRE_DELIMITED)) {
            *field = (struct protobuf){message->at - length, message->at, message->broken};
            return true;
        }
    }
    return false;
}

struct protobuf protobuf_last(struct protobuf message, uint64_t number)
{
    struct protobuf field = {message.end, message.end, message.broken};

    while (protobuf_next(&message, number, &field))
        continue;
    return field;
}

void protobuf_text(struct protobuf field, char *to, size_t size)
{
    size_t length = (size_t)(field.end - field.at);

    if (length >= size || memchr(field.at, '\0', length) != NULL) {
        *field.broken = true;
        length = 0;
    }
    memcpy(to, field.at, length);
    to[length] = '\0';
}
