#include "services/workloads/xid_runs.h"

#include <stdlib.h>
#include <string.h>

enum {
    VERSION = 1
};

static void drop(struct xid_runs *runs, size_t at)
{
    holder_list_free(runs->items[at].holders);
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
    struct holder_list *kept = NULL; /* a storm of Xids copies its holders once */
    for (size_t i = runs->count; kept == NULL && i-- > 0;) {
        struct xid_run *before = &runs->items[i];
        if (before->code == run.code && before->last + 1 == run.first &&
            holder_list_equal(before->holders, run.holders)) {
            run.first = before->first;
            kept = before->holders;
            before->holders = NULL;
            drop(runs, i);
        }
    }
    run.holders = kept != NULL ? kept : holder_list_copy(run.holders);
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

/* A text of another version or form counts as empty. */
static struct saved_runs parse(const char *text, struct arena *arena)
{
    struct saved_runs saved = {0};
    struct buffer error = {0};
    bool fits =
        text != NULL && codec_read(&saved_runs_schema, text, strlen(text), arena, &saved, &error);

    buffer_free(&error);
    return fits && saved.version == VERSION ? saved : (struct saved_runs){.version = VERSION};
}

char *xid_runs_save(const struct xid_runs *runs, enum runs_owner owner, const char *text,
                    size_t limit)
{
    struct arena arena = {0};
    struct saved_runs saved = parse(text, &arena);
    struct buffer out = {0};

    saved.of[owner].items = runs->items;
    saved.of[owner].count = 0;
    size_t bytes = codec_size(&saved_runs_schema, &saved);
    if (bytes > limit)
        saved = (struct saved_runs){.version = VERSION};
    for (size_t i = runs->count; i-- > 0;) {
        bytes += codec_size(&xid_run_schema, &runs->items[i]) + strlen(",");
        if (bytes > limit)
            break;
        saved.of[owner].items = &runs->items[i];
        saved.of[owner].count++;
    }
    codec_write(&saved_runs_schema, &saved, &out);
    arena_free(&arena);
    return out.data;
}

void xid_runs_load(struct xid_runs *runs, enum runs_owner owner, const char *text)
{
    struct arena arena = {0};
    struct saved_runs saved = parse(text, &arena);

    xid_runs_clear(runs);
    FOR_EACH(run, saved.of[owner]) {
        if (run->code > 0 && run->first > 0 && run->first <= run->last)
            xid_runs_add(runs, *run);
    }
    arena_free(&arena);
}
