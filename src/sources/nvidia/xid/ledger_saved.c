#include "sources/nvidia/xid/ledger_saved.h"

#include "base/clock.h"
#include "base/text.h"
#include "sources/nvidia/xid/ledger_internal.h"

enum {
    RECENT_MARKS = 32 /* are saved in full; before them, ever fewer */
};

static json_t *save_marks(const struct xid_history *history)
{
    json_t *marks = json_array();

    for (size_t back = 1; back <= history->mark_count; back += 1 + back / RECENT_MARKS * 8) {
        const struct xid_mark *mark = &history->marks[history->mark_count - back];
        json_array_insert_new(marks, 0,
                              json_pack("[II]", (json_int_t)mark->at_ns, (json_int_t)mark->total));
    }
    return marks;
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

static json_t *save_scope(const struct xid_latest *latest, int scope)
{
    const struct xid *xid = &latest->xid;

    return json_pack(
        "{si si sI sI sb si so? so? so? so? sb}", "instance", scope, "xid", (int)xid->code,
        "serial", (json_int_t)latest->serial, "at_ns", (json_int_t)xid->at_ns, "from_backlog",
        xid->from_backlog, "pid", xid->pid, "process", json_string(xid->process), "detail",
        json_string(xid->detail), "holders", json_string(latest->holders), "instance_uuid",
        json_string(latest->instance_uuid), "instance_is_gone", latest->instance_is_gone);
}

json_t *xid_ledger_save(const struct xid_ledger *ledger, bool reads_log, int64_t now_ns)
{
    json_t *counts = json_array(), *latest = json_array();

    for (size_t i = 0; i < ledger->history_count; i++) {
        const struct xid_history *history = &ledger->histories[i];
        json_array_append_new(counts,
                              json_pack("{si si sI so}", "xid", (int)history->code, "instance",
                                        history->scope, "unlogged",
                                        (json_int_t)count_unlogged(history, reads_log, now_ns),
                                        "totals", save_marks(history)));
    }
    for (int scope = XID_WHOLE_GPU; scope <= XID_MAX_INSTANCE; scope++) {
        if (ledger->latest[scope + 1] != NULL)
            json_array_append_new(latest, save_scope(ledger->latest[scope + 1], scope));
    }
    return json_pack("{so so}", "counts", counts, "latest", latest);
}

static void restore_text(char *to, size_t size, const json_t *saved, const char *key)
{
    const char *text = json_string_value(json_object_get(saved, key));

    text_copy(to, size, text != NULL ? text : "");
    text_make_printable(to);
}

static bool is_scope(int scope)
{
    return scope >= XID_WHOLE_GPU && scope <= XID_MAX_INSTANCE;
}

static bool restore_history(struct xid_ledger *ledger, json_t *saved, bool rereads_log,
                            int64_t now_ns)
{
    json_int_t unlogged, at_ns, total;
    json_t *marks, *mark;
    int code, scope;
    size_t i;

    if (json_unpack(saved, "{si si sI so}", "xid", &code, "instance", &scope, "unlogged", &unlogged,
                    "totals", &marks) != 0 ||
        code < 0 || code > UINT16_MAX || !is_scope(scope) || unlogged < 0)
        return false;
    struct xid_history *history = xid_ledger_history(ledger, (unsigned)code, scope);
    if (history == NULL)
        return false;
    json_array_foreach(marks, i, mark) {
        if (json_unpack(mark, "[II]", &at_ns, &total) != 0 || total < 0 || total > XID_MAX_COUNT)
            return false;
        if ((uint64_t)total <= history->total)
            continue;
        xid_history_advance(history, min_i64(at_ns, now_ns));
        xid_ledger_count(ledger, history, (uint64_t)total - history->total);
    }
    history->unlogged = rereads_log ? history->total : (uint64_t)unlogged;
    return true;
}

static bool restore_scope(struct xid_ledger *ledger, json_t *saved, int64_t now_ns)
{
    json_int_t serial, at_ns;
    int scope, code, from_backlog, pid;
    const json_t *holders = json_object_get(saved, "holders");

    if (json_unpack(saved, "{si si sI sI sb si}", "instance", &scope, "xid", &code, "serial",
                    &serial, "at_ns", &at_ns, "from_backlog", &from_backlog, "pid", &pid) != 0 ||
        !is_scope(scope) || code < 0 || code > UINT16_MAX || serial < 0 || serial > XID_MAX_COUNT ||
        at_ns < 0 || json_string_length(holders) > XID_MAX_HOLDERS_BYTES)
        return false;
    if (ledger->latest[scope + 1] != NULL)
        return true;

    struct xid_latest *latest = xid_ledger_scope(ledger, scope);
    struct xid *xid = &latest->xid;
    *xid = (struct xid){.code = (unsigned)code,
                        .at_ns = min_i64(at_ns, now_ns),
                        .from_backlog = from_backlog,
                        .in_instance = scope != XID_WHOLE_GPU,
                        .instance = scope != XID_WHOLE_GPU ? (unsigned)scope : 0,
                        .pid = pid};
    xid->wall_ns = clock_wall_ns() - (now_ns - xid->at_ns);
    restore_text(xid->process, sizeof(xid->process), saved, "process");
    restore_text(xid->detail, sizeof(xid->detail), saved, "detail");
    restore_text(latest->instance_uuid, sizeof(latest->instance_uuid), saved, "instance_uuid");
    latest->instance_is_gone = json_is_true(json_object_get(saved, "instance_is_gone"));
    latest->serial = (uint64_t)serial;
    if (json_is_string(holders))
        latest->holders = xstrdup(json_string_value(holders));
    if (latest->serial > ledger->serial)
        ledger->serial = latest->serial;
    return true;
}

bool xid_ledger_restore(struct xid_ledger *ledger, const json_t *saved, bool rereads_log,
                        int64_t now_ns)
{
    json_t *item;
    size_t i;

    json_array_foreach(json_object_get(saved, "counts"), i, item) {
        if (!restore_history(ledger, item, rereads_log, now_ns))
            return false;
    }
    json_array_foreach(json_object_get(saved, "latest"), i, item) {
        if (!restore_scope(ledger, item, now_ns))
            return false;
    }
    return true;
}
