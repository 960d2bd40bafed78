#include "sources/nvidia/xid/ledger_internal.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "sources/nvidia/xid/catalog.h"

enum {
    EXACT_MARKS = 3602, /* an hour's worth, at one a second */
    MAX_MARKS = 4096,
    MAX_HISTORIES = 512, /* after that, new pairs of code and instance count for the whole GPU */
};

struct xid_ledger *xid_ledger_new(void)
{
    return xcalloc(1, sizeof(struct xid_ledger));
}

void xid_ledger_free(struct xid_ledger *ledger)
{
    if (!ledger)
        return;
    for (size_t i = 0; i < ledger->history_count; i++)
        free(ledger->histories[i].marks);
    for (size_t i = 0; i < XID_SCOPES; i++) {
        if (ledger->latest[i] != NULL)
            free(ledger->latest[i]->holders);
        free(ledger->latest[i]);
    }
    free(ledger->histories);
    free(ledger->tallies);
    free(ledger->recent);
    free(ledger);
}

/* Finds or adds it. NULL if there is no room for another unknown code. */
static struct xid_tally *tally_of(struct xid_ledger *ledger, unsigned code)
{
    size_t at = 0;

    while (at < ledger->count && ledger->tallies[at].code < code)
        at++;
    if (at < ledger->count && ledger->tallies[at].code == code)
        return &ledger->tallies[at];
    if (!xid_is_known(code)) {
        if (ledger->unknown_codes == XID_LEDGER_MAX_UNKNOWN_CODES)
            return NULL;
        ledger->unknown_codes++;
    }
    ledger->tallies = xrealloc(ledger->tallies, ledger->count + 1, sizeof(struct xid_tally));
    memmove(ledger->tallies + at + 1, ledger->tallies + at,
            (ledger->count++ - at) * sizeof(struct xid_tally));
    ledger->tallies[at] = (struct xid_tally){.code = code};
    return &ledger->tallies[at];
}

static struct xid_history *find_history(const struct xid_ledger *ledger, unsigned code, int scope)
{
    for (size_t i = 0; i < ledger->history_count; i++) {
        if (ledger->histories[i].code == code && ledger->histories[i].scope == scope)
            return &ledger->histories[i];
    }
    return NULL;
}

struct xid_history *xid_ledger_history(struct xid_ledger *ledger, unsigned code, int scope)
{
    struct xid_history *history = find_history(ledger, code, scope);

    if (history == NULL && ledger->history_count >= MAX_HISTORIES) {
        scope = XID_WHOLE_GPU;
        history = find_history(ledger, code, scope);
    }
    if (history != NULL || tally_of(ledger, code) == NULL)
        return history;
    ledger->histories =
        xrealloc(ledger->histories, ledger->history_count + 1, sizeof(struct xid_history));
    history = &ledger->histories[ledger->history_count++];
    *history = (struct xid_history){.code = code, .scope = scope};
    return history;
}

struct xid_latest *xid_ledger_scope(struct xid_ledger *ledger, int scope)
{
    if (ledger->latest[scope + 1] == NULL)
        ledger->latest[scope + 1] = xcalloc(1, sizeof(struct xid_latest));
    return ledger->latest[scope + 1];
}

/* The origins stamp their own reports, so times can arrive out of order; the clock never falls. */
void xid_history_advance(struct xid_history *history, int64_t at_ns)
{
    if (at_ns <= history->clock_ns)
        return;
    int64_t seconds = at_ns / SECOND - history->clock_ns / SECOND;
    for (int64_t age = XID_PAIRING_SLOTS - 1; age >= 0; age--)
        history->unpaired[age] = age >= seconds ? history->unpaired[age - seconds] : 0;
    history->clock_ns = at_ns;
}

static uint32_t *oldest_unpaired(struct xid_history *history)
{
    for (size_t age = XID_PAIRING_SLOTS; age-- > 0;)
        if (history->unpaired[age])
            return &history->unpaired[age];
    return NULL;
}

/* Drops every other mark before the last hour; its Xids pass to the mark after it. */
static void thin_marks(struct xid_history *history)
{
    size_t kept = 0;

    for (size_t i = 0; i < MAX_MARKS; i++)
        if (i % 2 == 1 || i >= MAX_MARKS - EXACT_MARKS)
            history->marks[kept++] = history->marks[i];
    history->mark_count = kept;
}

void xid_ledger_count(struct xid_ledger *ledger, struct xid_history *history, uint64_t count)
{
    size_t marks = history->mark_count;

    count = (uint64_t)min_i64((int64_t)count, XID_MAX_COUNT - (int64_t)history->total);
    tally_of(ledger, history->code)->total += count;
    history->total += count;
    if (marks && history->marks[marks - 1].at_ns / SECOND == history->clock_ns / SECOND)
        history->mark_count--;
    else if (marks == MAX_MARKS)
        thin_marks(history);
    else if ((marks & (marks - 1)) == 0) /* full at each power of two */
        history->marks = xrealloc(history->marks, marks ? 2 * marks : 1, sizeof(struct xid_mark));
    history->marks[history->mark_count++] = (struct xid_mark){history->clock_ns, history->total};
}

static void uncount_last(struct xid_ledger *ledger, struct xid_history *history)
{
    tally_of(ledger, history->code)->total--;
    history->total--;
    for (size_t i = history->mark_count; i-- > 0 && history->marks[i].total > history->total;)
        history->marks[i].total = history->total;
}

static bool takes_as_second_report(struct xid_history *history, const struct xid *xid)
{
    if (xid->from_backlog && history->unlogged > 0) {
        history->unlogged--;
        return true;
    }
    xid_history_advance(history, xid->at_ns);
    uint32_t *waiting = oldest_unpaired(history);
    if (waiting == NULL || history->ahead == xid->origin)
        return false;
    --*waiting;
    return true;
}

/* The two reports of an Xid agree on its instance, unless one of them names none. */
static struct xid_history *find_first_report(struct xid_ledger *ledger, const struct xid *xid)
{
    int scope = xid_scope(xid);
    struct xid_history *own = find_history(ledger, xid->code, scope);

    if (own != NULL && takes_as_second_report(own, xid))
        return own;
    for (size_t i = 0; i < ledger->history_count; i++) {
        struct xid_history *other = &ledger->histories[i];
        if (other->code == xid->code &&
            (other->scope == XID_WHOLE_GPU) != (scope == XID_WHOLE_GPU) &&
            takes_as_second_report(other, xid))
            return other;
    }
    return NULL;
}

static void complete(struct xid *first, const struct xid *second)
{
    if (!first->pid)
        first->pid = second->pid;
    if (!first->process[0])
        TEXT_COPY(first->process, second->process);
    if (!first->detail[0])
        TEXT_COPY(first->detail, second->detail);
}

static void set_latest(struct xid_latest *latest, const struct xid *xid)
{
    latest->xid = *xid;
    latest->instance_uuid[0] = '\0';
    latest->instance_is_gone = false;
}

static void take_second_report(struct xid_ledger *ledger, struct xid_history *first,
                               const struct xid *xid)
{
    struct xid_latest *latest = xid_ledger_scope(ledger, first->scope);
    /* Reports pair up in order, so only the last one describes the latest Xid. */
    bool is_latest = latest->xid.code == xid->code && !oldest_unpaired(first);

    if (is_latest)
        complete(&latest->xid, xid);
    if (first->scope != XID_WHOLE_GPU || xid_scope(xid) == XID_WHOLE_GPU)
        return;
    /* Only this report says which instance it hit. */
    uncount_last(ledger, first);
    struct xid_history *own = xid_ledger_history(ledger, xid->code, xid_scope(xid));
    xid_history_advance(own, xid->at_ns);
    xid_ledger_count(ledger, own, 1);
    if (is_latest) {
        struct xid_latest *moved = xid_ledger_scope(ledger, xid_scope(xid));
        set_latest(moved, &latest->xid);
        moved->xid.in_instance = true;
        moved->xid.instance = xid->instance;
        moved->serial = latest->serial;
        latest->xid.code = 0;
    }
}

static void add_recent(struct xid_ledger *ledger, const struct xid *xid)
{
    if (ledger->recent == NULL)
        ledger->recent = xcalloc(XID_LEDGER_RECENT, sizeof(*ledger->recent));
    ledger->recent[ledger->recent_end++ % XID_LEDGER_RECENT] =
        (struct recent_xid){xid->code, xid_scope(xid), xid->at_ns};
}

uint64_t xid_ledger_end(const struct xid_ledger *ledger)
{
    return ledger->recent_end;
}

bool xid_ledger_next(const struct xid_ledger *ledger, int instance, uint64_t *cursor,
                     struct recent_xid *out)
{
    if (*cursor > ledger->recent_end) /* it is from a ledger that this one has replaced */
        *cursor = 0;
    if (ledger->recent_end - *cursor > XID_LEDGER_RECENT)
        *cursor = ledger->recent_end - XID_LEDGER_RECENT;
    while (*cursor < ledger->recent_end) {
        *out = ledger->recent[(*cursor)++ % XID_LEDGER_RECENT];
        if (instance == XID_WHOLE_GPU || out->scope == XID_WHOLE_GPU || out->scope == instance)
            return true;
    }
    return false;
}

bool xid_ledger_add(struct xid_ledger *ledger, const struct xid *xid)
{
    struct xid_history *history = find_first_report(ledger, xid);

    if (history != NULL) {
        take_second_report(ledger, history, xid);
        return false;
    }
    history = xid_ledger_history(ledger, xid->code, xid_scope(xid));
    if (history != NULL) {
        xid_history_advance(history, xid->at_ns);
        /* NVML tells only those who were listening, so a line of the backlog has no pair to come.
         */
        if (!xid->from_backlog) {
            history->ahead = xid->origin;
            history->unpaired[0]++;
        }
        xid_ledger_count(ledger, history, 1);
    }
    if (!xid->from_backlog)
        add_recent(ledger, xid);
    struct xid_latest *latest = xid_ledger_scope(ledger, xid_scope(xid));
    set_latest(latest, xid);
    ledger->serial += ledger->serial < XID_MAX_COUNT;
    latest->serial = ledger->serial;
    return true;
}

static bool concerns(int scope, int instance)
{
    return instance == XID_WHOLE_GPU || scope == XID_WHOLE_GPU || scope == instance;
}

static const struct xid_latest *find_latest(const struct xid_ledger *ledger, int instance)
{
    const struct xid_latest *found = NULL;

    for (int scope = XID_WHOLE_GPU; ledger->serial > 0 && scope <= XID_MAX_INSTANCE; scope++) {
        const struct xid_latest *latest = ledger->latest[scope + 1];
        if (latest != NULL && latest->xid.code != 0 && concerns(scope, instance) &&
            (instance == XID_WHOLE_GPU || !latest->instance_is_gone) &&
            (found == NULL || latest->serial > found->serial))
            found = latest;
    }
    return found;
}

const struct xid *xid_ledger_latest(const struct xid_ledger *ledger, int instance)
{
    const struct xid_latest *latest = find_latest(ledger, instance);

    return latest != NULL ? &latest->xid : NULL;
}

const struct xid *xid_ledger_own_latest(const struct xid_ledger *ledger, int scope)
{
    const struct xid_latest *latest = scope <= XID_MAX_INSTANCE ? ledger->latest[scope + 1] : NULL;

    return latest != NULL && latest->xid.code != 0 && !latest->instance_is_gone ? &latest->xid
                                                                                : NULL;
}

void xid_ledger_clear_latest(struct xid_ledger *ledger, int64_t until_ns)
{
    for (size_t i = 0; i < XID_SCOPES; i++) {
        if (ledger->latest[i] != NULL && ledger->latest[i]->xid.at_ns <= until_ns)
            ledger->latest[i]->xid.code = 0;
    }
}

bool xid_ledger_note_instance(struct xid_ledger *ledger, int instance, const char *uuid,
                              int64_t made_after_ns)
{
    struct xid_latest *latest = ledger->latest[instance + 1];

    if (latest == NULL || latest->xid.code == 0 || latest->instance_is_gone)
        return false;
    bool may_be_same = uuid != NULL && latest->xid.at_ns >= made_after_ns;
    if (may_be_same && strcmp(uuid, latest->instance_uuid) == 0)
        return false;
    if (may_be_same && latest->instance_uuid[0] == '\0')
        TEXT_COPY(latest->instance_uuid, uuid);
    else
        latest->instance_is_gone = true;
    return true;
}

const char *xid_ledger_holders(const struct xid_ledger *ledger, int instance)
{
    const struct xid_latest *own =
        instance <= XID_MAX_INSTANCE ? ledger->latest[instance + 1] : NULL;

    return own != NULL ? own->holders : NULL;
}

bool xid_ledger_set_holders(struct xid_ledger *ledger, int instance, const char *text)
{
    if (instance > XID_MAX_INSTANCE || strlen(text) > XID_MAX_HOLDERS_BYTES)
        return false;
    struct xid_latest *own = xid_ledger_scope(ledger, instance);
    char *copy = xstrdup(text);
    free(own->holders);
    own->holders = copy;
    return true;
}

size_t xid_ledger_tallies(const struct xid_ledger *ledger, const struct xid_tally **out)
{
    *out = ledger->tallies;
    return ledger->count;
}

static uint64_t count_since(const struct xid_history *history, int64_t since_ns)
{
    size_t before = history->mark_count;

    while (before > 0 && history->marks[before - 1].at_ns >= since_ns)
        before--;
    return history->total - (before ? history->marks[before - 1].total : 0);
}

uint64_t xid_ledger_count_since(const struct xid_ledger *ledger, unsigned code, int instance,
                                int64_t since_ns)
{
    uint64_t count = 0;

    for (size_t i = 0; i < ledger->history_count; i++) {
        const struct xid_history *history = &ledger->histories[i];
        if (history->code == code && concerns(history->scope, instance))
            count += count_since(history, since_ns);
    }
    return count;
}

uint64_t xid_ledger_own_count_since(const struct xid_ledger *ledger, unsigned code, int scope,
                                    int64_t since_ns)
{
    const struct xid_history *history = find_history(ledger, code, scope);

    return history != NULL ? count_since(history, since_ns) : 0;
}
