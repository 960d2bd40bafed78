#include "services/jobs/xid_place.h"

#include "base/clock.h"

#include <stdlib.h>

enum {
    MAX_CODES = 1024
};

struct xid_count {
    unsigned code;
    uint64_t total; /* the ledger's, when last looked at */
    uint64_t since; /* how many of those came after `from_ns` */
    uint64_t ahead; /* Xids that the job had passed, and that a killed engine's ledger forgot */
};

static struct xid_count *mark_of(struct xid_place *place, unsigned code)
{
    for (size_t i = 0; i < place->count; i++) {
        if (place->marks[i].code == code)
            return &place->marks[i];
    }
    place->marks = xrealloc(place->marks, place->count + 1, sizeof(*place->marks));
    place->marks[place->count] = (struct xid_count){.code = code};
    return &place->marks[place->count++];
}

struct xid_place xid_place_restore(const json_t *saved, int64_t from_ns)
{
    struct xid_place place = {.from_ns = from_ns};

    for (size_t i = 0; i < json_array_size(saved) && i < MAX_CODES; i++) {
        const json_t *entry = json_array_get(saved, i);
        unsigned code = (unsigned)json_integer_value(json_object_get(entry, "code"));
        mark_of(&place, code)->ahead =
            (uint64_t)max_i64(json_integer_value(json_object_get(entry, "total")), 0);
    }
    return place;
}

json_t *xid_place_save(const struct xid_place *place)
{
    json_t *saved = json_array();

    for (size_t i = 0; i < place->count; i++) {
        const struct xid_count *mark = &place->marks[i];
        uint64_t total = mark->total + mark->ahead;
        json_array_append_new(saved, json_pack("{sI sI}", "code", (json_int_t)mark->code, "total",
                                               (json_int_t)total));
    }
    return saved;
}

void xid_place_clear(struct xid_place *place)
{
    free(place->marks);
}

static uint64_t least(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

/* How many of the added Xids may be known ones. Only the log's backlog tells of one again. */
static uint64_t count_repeatable(const struct xid_place *place, const struct xid_ledger *ledger,
                                 unsigned code, uint64_t added)
{
    const struct xid *latest = xid_ledger_latest(ledger, XID_WHOLE_GPU);

    if (latest != NULL && latest->origin == XID_FROM_LOG)
        return added;
    return added -
           least(added, xid_ledger_count_since(ledger, code, XID_WHOLE_GPU, place->first_ns));
}

void xid_place_advance(struct xid_place *place, const struct xid_ledger *ledger, int64_t now_ns,
                       xid_taker *take, void *context)
{
    const struct xid_tally *tallies;
    size_t codes = xid_ledger_tallies(ledger, &tallies);

    if (place->first_ns == 0)
        place->first_ns = now_ns;
    for (size_t i = 0; i < codes; i++) {
        struct xid_count *mark = mark_of(place, tallies[i].code);
        if (tallies[i].total == mark->total)
            continue;
        uint64_t since = xid_ledger_count_since(ledger, mark->code, XID_WHOLE_GPU, place->from_ns);
        uint64_t added = tallies[i].total - least(mark->total, tallies[i].total);
        uint64_t known = least(count_repeatable(place, ledger, mark->code, added), mark->ahead);
        uint64_t own = least(added - known, since - least(mark->since, since));
        *mark = (struct xid_count){mark->code, tallies[i].total, since, mark->ahead - known};
        if (own > 0 && take != NULL)
            take(context, mark->code, own);
    }
}

void xid_place_expect_no_repeats(struct xid_place *place)
{
    for (size_t i = 0; i < place->count; i++)
        place->marks[i].ahead = 0;
}
