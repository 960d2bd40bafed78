/* The addresses whose clients have an operator's rights. */
#pragma once

#include "base/buffer.h"

#include <netinet/in.h>

enum {
    TRUST_MAX_RANGES = 64
};

/* Starts zeroed. IPv4 addresses are mapped into IPv6 throughout. */
struct trust {
    struct {
        struct in6_addr address;
        unsigned bits;
    } ranges[TRUST_MAX_RANGES];
    size_t count;
};

/* Such as "127.0.0.1, 10.0.0.0/8, fd00::/8". */
bool trust_parse(const char *text, struct trust *out, struct buffer *error);
bool trust_includes(const struct trust *trust, const struct in6_addr *address);

struct in6_addr address_mapped(struct in_addr address);
