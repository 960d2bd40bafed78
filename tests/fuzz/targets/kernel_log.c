/* Lines of a kernel log. */
#include "fuzz.h"
#include "xid/line_parser.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct xid_parser parser = {0};

    for (size_t at = 0; at < size;) {
        const uint8_t *end = memchr(data + at, '\n', size - at);
        size_t length = end != NULL ? (size_t)(end - data) - at : size - at;
        struct xid_line line;
        if (xid_parser_feed(&parser, (const char *)data + at, length, (int64_t)at, &line))
            REQUIRE(line.times >= 1 && line.times <= XID_MAX_REPEATS);
        at += length + 1;
    }
    return 0;
}
