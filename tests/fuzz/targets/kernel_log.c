/* A kernel log that arrives in pieces: its lines, their Xids, and the count of those. */
#include "base/clock.h"
#include "sources/nvidia/xid/catalog.h"
#include "sources/nvidia/xid/ledger.h"
#include "sources/nvidia/xid/line_reader.h"
#include "surroundings.h"

#include <sys/mman.h>

enum {
    MOST_REPEATS_TAKEN = 5000 /* enough to make the ledger thin its history */
};

struct follower {
    struct line_reader reader;
    struct xid_parser parser;
    struct xid_ledger *ledger;
    int64_t now_ns;
    size_t repeats_left;
    uint64_t counted; /* of the codes in the catalog */
};

/* The pid decides how far apart the repeats are, and whether NVML reports them too. */
static void count(struct follower *follower, struct xid xid)
{
    xid.at_ns = follower->now_ns += (xid.pid % 16) * SECOND;
    REQUIRE(xid_ledger_add(follower->ledger, &xid));
    REQUIRE(xid_ledger_latest(follower->ledger, XID_WHOLE_GPU)->code == xid.code);
    if (!xid_is_known(xid.code))
        return;
    follower->counted++;
    REQUIRE(xid_ledger_count_since(follower->ledger, xid.code, XID_WHOLE_GPU, xid.at_ns) >= 1);
    xid.origin = XID_FROM_NVML;
    if (xid.pid % 3 == 1)
        REQUIRE(!xid_ledger_add(follower->ledger, &xid));
}

static void take_line(struct follower *follower, size_t length)
{
    struct xid_line line;

    follower->now_ns += (int64_t)length * 20 * MS;
    if (!xid_parser_feed(&follower->parser, follower->reader.line, length, follower->now_ns, &line))
        return;
    REQUIRE(line.times >= 1 && line.times <= XID_MAX_REPEATS);
    if (line.kind != LINE_XID)
        return;
    REQUIRE(line.xid.code >= 1 && line.xid.pid >= 0 && xid_message(line.xid.code) != NULL);
    REQUIRE(is_printable(line.xid.process, "") && is_printable(line.xid.detail, ""));
    REQUIRE(xid_severity(&line.xid) <= SEVERITY_FATAL && xid_recovery_action(&line.xid) >= -1);
    count(follower, line.xid);
    for (; line.times > 1 && follower->repeats_left > 0; line.times--, follower->repeats_left--)
        count(follower, line.xid);
}

/* The reader's line must be the next one of the input, less its NULs and cut to the limit. */
static const uint8_t *check_line(const struct line_reader *reader, size_t length,
                                 const uint8_t *expected)
{
    size_t at = 0;

    for (; *expected != '\n'; expected++) {
        if (*expected != '\0' && at < XID_LINE_LIMIT)
            REQUIRE(at < length && (uint8_t)reader->line[at++] == *expected);
    }
    REQUIRE(at == length);
    return expected + 1;
}

static void check_tallies(const struct follower *follower)
{
    const struct xid_tally *tallies;
    size_t codes = xid_ledger_tallies(follower->ledger, &tallies), unknown = 0;
    uint64_t counted = 0;

    for (size_t i = 0; i < codes; i++) {
        REQUIRE(i == 0 || tallies[i - 1].code < tallies[i].code);
        REQUIRE(xid_ledger_count_since(follower->ledger, tallies[i].code, XID_WHOLE_GPU, 0) ==
                tallies[i].total);
        REQUIRE(!xid_ledger_count_since(follower->ledger, tallies[i].code, XID_WHOLE_GPU,
                                        follower->now_ns + 1));
        unknown += !xid_is_known(tallies[i].code);
        counted += xid_is_known(tallies[i].code) ? tallies[i].total : 0;
    }
    REQUIRE(counted == follower->counted && unknown <= XID_LEDGER_MAX_UNKNOWN_CODES);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct follower follower = {.ledger = xid_ledger_new(), .repeats_left = MOST_REPEATS_TAKEN};
    const uint8_t *next_line = data;
    int fd = memfd_create("log", 0);
    size_t length;

    line_reader_start(&follower.reader, fd, true);
    for (size_t at = 0, piece; at < size; at += piece) {
        piece = (size_t)min_i64(1 + 4 * data[at], (int64_t)(size - at));
        REQUIRE(pwrite(fd, data + at, piece, (off_t)at) == (ssize_t)piece);
        for (enum line_result result;
             (result = line_reader_next(&follower.reader, &length)) != LINE_AT_END;) {
            if (result != LINE_READY)
                continue;
            next_line = check_line(&follower.reader, length, next_line);
            take_line(&follower, length);
        }
    }
    REQUIRE(memchr(next_line, '\n', size - (size_t)(next_line - data)) == NULL);
    check_tallies(&follower);
    xid_ledger_free(follower.ledger);
    close(fd);
    return 0;
}
