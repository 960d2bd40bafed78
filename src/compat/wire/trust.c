#include "compat/wire/trust.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>

#define SEPARATORS ", \t\r\n"

enum {
    IPV4_BITS = 32,
    IPV6_BITS = 128,
};

struct in6_addr address_mapped(struct in_addr address)
{
    struct in6_addr mapped = {.s6_addr = {[10] = 0xff, [11] = 0xff}};

    memcpy(&mapped.s6_addr[12], &address, sizeof(address));
    return mapped;
}

static bool parse_range(char *text, struct in6_addr *address, unsigned *bits)
{
    char *slash = strchr(text, '/');
    struct in_addr short_address;

    if (slash != NULL)
        *slash = '\0';
    bool is_short = inet_pton(AF_INET, text, &short_address) == 1;
    int64_t most = is_short ? IPV4_BITS : IPV6_BITS, given = most;
    if (is_short)
        *address = address_mapped(short_address);
    else if (inet_pton(AF_INET6, text, address) != 1)
        return false;
    if (slash != NULL && !parse_integer(slash + 1, 0, most, &given))
        return false;
    *bits = (unsigned)(IPV6_BITS - most + given);
    return true;
}

bool trust_parse(const char *text, struct trust *out, struct buffer *error)
{
    out->count = 0;
    while (*(text += strspn(text, SEPARATORS)) != '\0') {
        size_t length = strcspn(text, SEPARATORS);
        char item[INET6_ADDRSTRLEN + sizeof("/128")];
        if (out->count == TRUST_MAX_RANGES) {
            buffer_printf(error, "--dcgm-trust takes %d addresses or ranges at most",
                          TRUST_MAX_RANGES);
            return false;
        }
        snprintf(item, sizeof(item), "%.*s", (int)min_i64((int64_t)length, sizeof(item)), text);
        if (length >= sizeof(item) ||
            !parse_range(item, &out->ranges[out->count].address, &out->ranges[out->count].bits)) {
            buffer_printf(error,
                          "--dcgm-trust: item %zu is not an IP address or a range such as "
                          "10.0.0.0/8; host names and ports are not accepted",
                          out->count + 1);
            return false;
        }
        out->count++;
        text += length;
    }
    return true;
}

bool trust_includes(const struct trust *trust, const struct in6_addr *address)
{
    for (size_t i = 0; i < trust->count; i++) {
        const uint8_t *range = trust->ranges[i].address.s6_addr;
        unsigned whole = trust->ranges[i].bits / 8, rest = trust->ranges[i].bits % 8;
        if (memcmp(range, address->s6_addr, whole) == 0 &&
            (rest == 0 || (range[whole] ^ address->s6_addr[whole]) >> (8 - rest) == 0))
            return true;
    }
    return false;
}
