/* Reading the length-delimited fields of a protobuf message; the kubelet's reply needs no others.
 */
#pragma once

#include "base/util.h"

struct protobuf {
    const uint8_t *at, *end;
    bool *broken; /* set by a mistake in this message or in one inside it */
};

/* Moves past the next field of that number and gives its content. False at the end or a mistake. */
bool protobuf_next(struct protobuf *message, uint64_t number, struct protobuf *field);

/* The last field of that number, or an empty one. */
struct protobuf protobuf_last(struct protobuf message, uint64_t number);

/* Copies a field as text. One that holds a NUL or does not fit is a mistake, and gives "". */
void protobuf_text(struct protobuf field, char *to, size_t size);
