#include "xid/ledger.h"

#include <stdlib.h>

#include "base/clock.h"
#include "xid/catalog.h"

enum {
    EXACT_MARKS = 3602, /* an hour's worth, at one a second */
    MAX_MARKS = 4096,
    PAIRING_SLOTS = XID_PAIRING_SECONDS + 1,
};

/* The running total after the last Xid of a second that had any. */
struct mark {
    int64_t at_ns;
    uint64_t total;
};

struct history {
    struct mark *marks;
    size_t mark_count;
    /* Xids that only `ahead` has reported, by their age in seconds at `clock_ns`. */
    uint32_t unpaired[PAIRING_SLOTS];
    enum xid_origin ahead;
    int64_t clock_ns;
};

struct xid_ledger {
    struct xid_tally *tallies;
    struct history *histories; /* in step with the tallies */
    size_t count;
    size_t unknown_codes;
    struct xid latest;
    bool has_latest;
};

struct xid_ledger *xid_ledger_new(void)
{
    return xcalloc(1, sizeof(struct xid_ledger));
}

void xid_ledger_free(struct xid_ledger *ledger)
{
    if (!ledger)
        return;
    for (size_t i = 0; i < ledger->count; i++)
        free(ledger->histories[i].marks);
    free(ledger->histories);
    free(ledger->tallies);
    free(ledger);
}

/* Where the code is, or where it belongs. */
static bool find_code(const struct xid_ledger *ledger, unsigned code, size_t *at)
{
    for (*at = 0; *at < ledger->count; ++*at)
        if (ledger->tallies[*at].code >= code)
            return ledger->tallies[*at].code == code;
    return false;
}

static bool insert_code(struct xid_ledger *ledger, unsigned code, size_t at)
{
    if (!xid_is_known(code)) {
        if (ledger->unknown_codes == XID_LEDGER_MAX_UNKNOWN_CODES)
            return false;
        ledger->unknown_codes++;
    }
    ledger->tallies = xrealloc(ledger->tallies, ledger->count + 1, sizeof(struct xid_tally));
    ledger->histories = xrealloc(ledger->histories, ledger->count + 1, sizeof(struct history));
    for (size_t i = ledger->count++; i > at; i--) {
        ledger->tallies[i] = ledger->tallies[i - 1];
        ledger->histories[i] = ledger->histories[i - 1];
    }
    ledger->tallies[at] = (struct xid_tally){.code = code};
    ledger->histories[at] = (struct history){0};
    return true;
}

/* The origins stamp their own reports, so times can arrive out of order; the clock never falls. */
static void advance_clock(struct history *history, int64_t at_ns)
{
    if (at_ns <= history->clock_ns)
        return;
    int64_t seconds = at_ns / SECOND - history->clock_ns / SECOND;
    for (int64_t age = PAIRING_SLOTS - 1; age >= 0; age--)
        history->unpaired[age] = age >= seconds ? history->unpaired[age - seconds] : 0;
    history->clock_ns = at_ns;
}

static uint32_t *oldest_unpaired(struct history *history)
{
    for (size_t age = PAIRING_SLOTS; age-- > 0;)
        if (history->unpaired[age])
            return &history->unpaired[age];
    return NULL;
}

/* Drops every other mark before the last hour; its Xids pass to the mark after it. */
static void thin_marks(struct history *history)
{
    size_t kept = 0;

    for (size_t i = 0; i < MAX_MARKS; i++)
        if (i % 2 == 1 || i >= MAX_MARKS - EXACT_MARKS)
            history->marks[kept++] = history->marks[i];
    history->mark_count = kept;
}

static void add_mark(struct history *history, uint64_t total)
{
    size_t count = history->mark_count;

    if (count && history->marks[count - 1].at_ns / SECOND == history->clock_ns / SECOND)
        history->mark_count--;
    else if (count == MAX_MARKS)
        thin_marks(history);
    else if ((count & (count - 1)) == 0) /* full at each power of two */
        history->marks = xrealloc(history->marks, count ? 2 * count : 1, sizeof(struct mark));
    history->marks[history->mark_count++] = (struct mark){history->clock_ns, total};
}

static void complete_latest(struct xid *latest, const struct xid *second)
{
    if (!latest->pid)
        latest->pid = second->pid;
    if (!latest->process[0])
        TEXT_COPY(latest->process, second->process);
    if (!latest->detail[0])
        TEXT_COPY(latest->detail, second->detail);
}

bool xid_ledger_add(struct xid_ledger *ledger, const struct xid *xid)
{
    size_t at;

    if (find_code(ledger, xid->code, &at) || insert_code(ledger, xid->code, at)) {
        struct history *history = &ledger->histories[at];
        advance_clock(history, xid->at_ns);
        uint32_t *waiting = oldest_unpaired(history);
        if (waiting && history->ahead != xid->origin) {
            --*waiting;
            /* Reports pair up in order, so only the last one describes the latest Xid. */
            if (ledger->latest.code == xid->code && !oldest_unpaired(history))
                complete_latest(&ledger->latest, xid);
            return false;
        }
        history->ahead = xid->origin;
        history->unpaired[0]++;
        add_mark(history, ++ledger->tallies[at].total);
    }
    ledger->latest = *xid;
    ledger->has_latest = true;
    return true;
}

const struct xid *xid_ledger_latest(const struct xid_ledger *ledger)
{
    return ledger->has_latest ? &ledger->latest : NULL;
}

size_t xid_ledger_tallies(const struct xid_ledger *ledger, const struct xid_tally **out)
{
    *out = ledger->tallies;
    return ledger->count;
}

uint64_t xid_ledger_count_since(const struct xid_ledger *ledger, unsigned code, int64_t since_ns)
{
    size_t at;

    if (!find_code(ledger, code, &at))
        return 0;
    const struct history *history = &ledger->histories[at];
    size_t before = history->mark_count;
    while (before > 0 && history->marks[before - 1].at_ns >= since_ns)
        before--;
    return ledger->tallies[at].total - (before ? history->marks[before - 1].total : 0);
}
