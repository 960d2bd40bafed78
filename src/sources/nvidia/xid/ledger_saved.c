#include "sources/nvidia/xid/ledger_saved.h"

#include "base/clock.h"
#include "base/text.h"
#include "sources/nvidia/xid/ledger_internal.h"

#include <string.h>

enum {
    RECENT_MARKS = 32 /* are saved in full; before them, ever fewer */
};

/* From one saved mark to the next, counting back from the newest. */
static size_t further_back(size_t back)
{
    return back + 1 + back / RECENT_MARKS * 8;
}

static void save_marks(const struct xid_history *history, struct arena *arena,
                       struct saved_history *out)
{
    size_t count = 0;

    for (size_t back = 1; back <= history->mark_count; back = further_back(back))
        count++;
    out->totals.items = arena_alloc(arena, count, sizeof(*out->totals.items));
    out->totals.count = count;
    for (size_t back = 1; count > 0; back = further_back(back)) {
        const struct xid_mark *mark = &history->marks[history->mark_count - back];
        out->totals.items[--count] = (struct saved_total){mark->at_ns, (int64_t)mark->total};
    }
}

static uint64_t count_unlogged(const struct xid_history *history, bool reads_log, int64_t now_ns)
{
    struct xid_history aged = *history;
    uint64_t count = reads_log ? 0 : history->unlogged;

    xid_history_advance(&aged, now_ns);
    for (size_t age = 0; age < XID_PAIRING_SLOTS && aged.ahead == XID_FROM_NVML; age++)
        count += aged.unpaired[age];
    return count;
}

static struct saved_latest save_scope(const struct xid_latest *latest, int scope,
                                      struct arena *arena)
{
    const struct xid *xid = &latest->xid;

    return (struct saved_latest){.instance = scope,
                                 .xid = (int)xid->code,
                                 .pid = xid->pid,
                                 .serial = (int64_t)latest->serial,
                                 .at_ns = xid->at_ns,
                                 .from_backlog = xid->from_backlog,
                                 .instance_is_gone = latest->instance_is_gone,
                                 .process = arena_text(arena, xid->process),
                                 .detail = arena_text(arena, xid->detail),
                                 .holders = arena_text(arena, latest->holders),
                                 .instance_uuid = arena_text(arena, latest->instance_uuid)};
}

struct saved_ledger xid_ledger_save(const struct xid_ledger *ledger, bool reads_log, int64_t now_ns,
                                    struct arena *arena)
{
    struct saved_ledger saved = {0};

    for (size_t i = 0; i < ledger->history_count; i++) {
        const struct xid_history *history = &ledger->histories[i];
        struct saved_history *out = ARRAY_ADD(arena, &saved.counts);
        out->xid = (int)history->code;
        out->instance = history->scope;
        out->unlogged = (int64_t)count_unlogged(history, reads_log, now_ns);
        save_marks(history, arena, out);
    }
    for (int scope = XID_WHOLE_GPU; scope <= XID_MAX_INSTANCE; scope++) {
        if (ledger->latest[scope + 1] != NULL)
            *ARRAY_ADD(arena, &saved.latest) = save_scope(ledger->latest[scope + 1], scope, arena);
    }
    return saved;
}

static void restore_text(char *to, size_t size, const char *text)
{
    text_copy(to, size, text);
    text_make_printable(to);
}

static bool restore_history(struct xid_ledger *ledger, const struct saved_history *saved,
                            bool rereads_log, int64_t now_ns)
{
    struct xid_history *history = xid_ledger_history(ledger, (unsigned)saved->xid, saved->instance);

    if (history == NULL)
        return false;
    FOR_EACH(mark, saved->totals) {
        if ((uint64_t)mark->total <= history->total)
            continue;
        xid_history_advance(history, min_i64(mark->at_ns, now_ns));
        xid_ledger_count(ledger, history, (uint64_t)mark->total - history->total);
    }
    history->unlogged = rereads_log ? history->total : (uint64_t)saved->unlogged;
    return true;
}

static bool restore_scope(struct xid_ledger *ledger, const struct saved_latest *saved,
                          int64_t now_ns)
{
    int scope = saved->instance;

    if (strlen(saved->holders) > XID_MAX_HOLDERS_BYTES)
        return false;
    if (ledger->latest[scope + 1] != NULL)
        return true;

    struct xid_latest *latest = xid_ledger_scope(ledger, scope);
    struct xid *xid = &latest->xid;
    *xid = (struct xid){.code = (unsigned)saved->xid,
                        .at_ns = min_i64(saved->at_ns, now_ns),
                        .from_backlog = saved->from_backlog,
                        .in_instance = scope != XID_WHOLE_GPU,
                        .instance = scope != XID_WHOLE_GPU ? (unsigned)scope : 0,
                        .pid = saved->pid};
    xid->wall_ns = clock_wall_ns() - (now_ns - xid->at_ns);
    restore_text(xid->process, sizeof(xid->process), saved->process);
    restore_text(xid->detail, sizeof(xid->detail), saved->detail);
    restore_text(latest->instance_uuid, sizeof(latest->instance_uuid), saved->instance_uuid);
    latest->instance_is_gone = saved->instance_is_gone;
    latest->serial = (uint64_t)saved->serial;
    if (saved->holders[0] != '\0')
        latest->holders = xstrdup(saved->holders);
    if (latest->serial > ledger->serial)
        ledger->serial = latest->serial;
    return true;
}

bool xid_ledger_restore(struct xid_ledger *ledger, const struct saved_ledger *saved,
                        bool rereads_log, int64_t now_ns)
{
    FOR_EACH(history, saved->counts) {
        if (!restore_history(ledger, history, rereads_log, now_ns))
            return false;
    }
    FOR_EACH(latest, saved->latest) {
        if (!restore_scope(ledger, latest, now_ns))
            return false;
    }
    return true;
}
