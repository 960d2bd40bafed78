#include "services/workloads/xid_runs.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum {
    VERSION = 1
};

static void drop(struct xid_runs *runs, size_t at)
{
    json_decref(runs->items[at].holders);
    runs->count--;
    memmove(runs->items + at, runs->items + at + 1, (runs->count - at) * sizeof(*runs->items));
}

void xid_runs_clear(struct xid_runs *runs)
{
    while (runs->count > 0)
        drop(runs, runs->count - 1);
    free(runs->items);
    runs->items = NULL;
}

void xid_runs_cut(struct xid_runs *runs, unsigned code, uint64_t first)
{
    for (size_t i = runs->count; i-- > 0;) {
        struct xid_run *run = &runs->items[i];
        if (run->code == code && run->first >= first)
            drop(runs, i);
        else if (run->code == code && run->last >= first)
            run->last = first - 1;
    }
}

void xid_runs_add(struct xid_runs *runs, struct xid_run run)
{
    xid_runs_cut(runs, run.code, run.first);
    if (run.holders == NULL)
        return;
    json_incref(run.holders);
    for (size_t i = runs->count; i-- > 0;) {
        const struct xid_run *before = &runs->items[i];
        if (before->code == run.code && before->last + 1 == run.first &&
            json_equal(before->holders, run.holders)) {
            run.first = before->first;
            drop(runs, i);
        }
    }
    if (runs->count == MAX_XID_RUNS)
        drop(runs, 0);
    runs->items = xrealloc(runs->items, runs->count + 1, sizeof(*runs->items));
    runs->items[runs->count++] = run;
}

struct xid_run xid_runs_newest(const struct xid_runs *runs, struct xid_run wanted)
{
    wanted.holders = NULL;
    for (size_t i = runs->count; i-- > 0;) {
        const struct xid_run *run = &runs->items[i];
        if (run->code != wanted.code || run->first > wanted.last)
            continue;
        uint64_t first = run->last >= wanted.last ? run->first : run->last + 1;
        if (run->last >= wanted.last)
            wanted.holders = run->holders;
        if (first > wanted.first)
            wanted.first = first;
        break;
    }
    return wanted;
}

/* A text of another version counts as empty. */
static json_t *parse(const char *text)
{
    json_t *saved = text != NULL ? json_loads(text, 0, NULL) : NULL;

    if (json_integer_value(json_object_get(saved, "version")) == VERSION)
        return saved;
    json_decref(saved);
    return json_pack("{si}", "version", VERSION);
}

static size_t size_of(const json_t *value)
{
    return json_dumpb(value, NULL, 0, JSON_COMPACT);
}

char *xid_runs_save(const struct xid_runs *runs, const char *key, const char *text, size_t limit)
{
    json_t *saved = parse(text), *list = json_array();

    json_object_set_new(saved, key, list);
    size_t bytes = size_of(saved);
    for (size_t i = runs->count; i-- > 0;) {
        const struct xid_run *run = &runs->items[i];
        json_t *item = json_pack("{sI sI sI sO}", "xid", (json_int_t)run->code, "first",
                                 (json_int_t)run->first, "last", (json_int_t)run->last, "holders",
                                 run->holders);
        bytes += size_of(item) + strlen(",");
        if (bytes <= limit)
            json_array_insert(list, 0, item);
        json_decref(item);
        if (bytes > limit)
            break;
    }
    if (size_of(saved) > limit)
        json_object_clear(saved);
    char *out = json_dumps(saved, JSON_COMPACT);
    json_decref(saved);
    return out;
}

void xid_runs_load(struct xid_runs *runs, const char *key, const char *text)
{
    json_t *saved = parse(text), *item, *holders;
    json_int_t code, first, last;
    size_t i;

    xid_runs_clear(runs);
    json_array_foreach(json_object_get(saved, key), i, item) {
        if (json_unpack(item, "{sI sI sI so}", "xid", &code, "first", &first, "last", &last,
                        "holders", &holders) == 0 &&
            code > 0 && code <= UINT_MAX && first > 0 && first <= last)
            xid_runs_add(
                runs, (struct xid_run){(unsigned)code, (uint64_t)first, (uint64_t)last, holders});
    }
    json_decref(saved);
}
