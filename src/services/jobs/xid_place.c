#include "services/jobs/xid_place.h"

#include "base/clock.h"

#include <stdlib.h>

struct xid_count {
    unsigned code;
    uint64_t of_gpu; /* the ledger's total, when last looked at */
    uint64_t total;  /* those of them that concern the instance */
    uint64_t since;  /* how many of those came after `from_ns` */
    uint64_t ahead;  /* Xids that the job had passed, and that a killed engine's ledger forgot */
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

struct xid_place xid_place_restore(const saved_xid_place *saved, int64_t from_ns)
{
    struct xid_place place = {.from_ns = from_ns};

    for (size_t i = 0; saved != NULL && i < saved->count; i++)
        mark_of(&place, saved->items[i].code)->ahead = saved->items[i].total;
    return place;
}

saved_xid_place xid_place_save(const struct xid_place *place, struct arena *arena)
{
    saved_xid_place saved = {0};

    for (size_t i = 0; i < place->count; i++) {
        const struct xid_count *mark = &place->marks[i];
        *ARRAY_ADD(arena, &saved) = (struct xid_tally){mark->code, mark->total + mark->ahead};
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
                                 int instance, unsigned code, uint64_t added)
{
    const struct xid *latest = xid_ledger_latest(ledger, XID_WHOLE_GPU);

    if (latest != NULL && latest->origin == XID_FROM_LOG)
        return added;
    return added - least(added, xid_ledger_count_since(ledger, code, instance, place->first_ns));
}

void xid_place_advance(struct xid_place *place, const struct xid_ledger *ledger, int instance,
                       int64_t now_ns, xid_taker *take, void *context)
{
    const struct xid_tally *tallies;
    size_t codes = xid_ledger_tallies(ledger, &tallies);

    if (place->first_ns == 0)
        place->first_ns = now_ns;
    for (size_t i = 0; i < codes; i++) {
        struct xid_count *mark = mark_of(place, tallies[i].code);
        if (tallies[i].total == mark->of_gpu)
            continue;
        uint64_t total = instance == XID_WHOLE_GPU
                             ? tallies[i].total
                             : xid_ledger_count_since(ledger, mark->code, instance, INT64_MIN);
        uint64_t since = xid_ledger_count_since(ledger, mark->code, instance, place->from_ns);
        uint64_t added = total - least(mark->total, total);
        uint64_t known =
            least(count_repeatable(place, ledger, instance, mark->code, added), mark->ahead);
        uint64_t own = least(added - known, since - least(mark->since, since));
        *mark = (struct xid_count){mark->code, tallies[i].total, total, since, mark->ahead - known};
        if (own > 0 && take != NULL)
            take(context, mark->code, own);
    }
}

void xid_place_expect_no_repeats(struct xid_place *place)
{
    for (size_t i = 0; i < place->count; i++)
        place->marks[i].ahead = 0;
}
