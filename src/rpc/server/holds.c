#include "rpc/server/holds.h"

#include "base/clock.h"

#include <event2/event.h>

/* One owner's requests. */
struct owner_holds {
    const void *owner;
    struct hold_request {
        int64_t pause_until_ns, release_until_ns;
    } gpus[MAX_GPUS];
    LIST_ENTRY(owner_holds) link;
};

struct holds {
    struct engine *engine;
    struct event *expiry;
    struct watch *arrivals; /* of no field: it tells when a GPU may have appeared */
    LIST_HEAD(, owner_holds) claims;
};

static enum hold requested_hold(const struct hold_request *request, int64_t now_ns)
{
    if (now_ns < request->release_until_ns)
        return HOLD_RELEASED;
    return now_ns < request->pause_until_ns ? HOLD_PAUSED : HOLD_NONE;
}

static int64_t sooner(int64_t next_ns, int64_t until_ns, int64_t now_ns)
{
    return until_ns > now_ns ? min_i64(next_ns, until_ns) : next_ns;
}

/* `by` is NULL when time has passed or a GPU has appeared. */
static void enforce(struct holds *holds, const char *by)
{
    int64_t now_ns = clock_now_ns(), next_ns = NEVER;
    const struct owner_holds *claim;

    FOR_EACH_GPU(gpu, holds->engine) {
        enum hold strongest = HOLD_NONE;
        LIST_FOREACH(claim, &holds->claims, link) {
            const struct hold_request *request = &claim->gpus[gpu->id];
            enum hold hold = requested_hold(request, now_ns);
            strongest = hold > strongest ? hold : strongest;
            next_ns = sooner(next_ns, request->pause_until_ns, now_ns);
            next_ns = sooner(next_ns, request->release_until_ns, now_ns);
        }
        const char *unasked = strongest < gpu->monitor.hold ? "a time limit" : "a hold on all GPUs";
        if (strongest != gpu->monitor.hold)
            engine_hold(gpu, strongest, by != NULL ? by : unasked);
    }
    if (next_ns != NEVER) {
        struct timeval wait = clock_timeval(next_ns - now_ns);
        evtimer_add(holds->expiry, &wait);
    }
}

static void on_expiry(evutil_socket_t fd, short events, void *holds)
{
    (void)fd;
    (void)events;
    enforce(holds, NULL);
}

static void on_engine_change(void *holds)
{
    enforce(holds, NULL);
}

struct holds *holds_new(struct event_base *loop, struct engine *engine)
{
    static const struct selector no_gpu = {0};
    const struct field *no_field = NULL;
    struct holds *holds = xcalloc(1, sizeof(*holds));

    holds->engine = engine;
    holds->expiry = evtimer_new(loop, on_expiry, holds);
    holds->arrivals = watch_new(engine, &no_field, 0, SECOND, &no_gpu);
    watch_on_change(holds->arrivals, on_engine_change, holds);
    return holds;
}

void holds_free(struct holds *holds)
{
    if (holds == NULL)
        return;
    for (struct owner_holds *claim = LIST_FIRST(&holds->claims), *next; claim != NULL;
         claim = next) {
        next = LIST_NEXT(claim, link);
        free(claim);
    }
    watch_free(holds->arrivals);
    event_free(holds->expiry);
    free(holds);
}

static struct owner_holds *find_claim(const struct holds *holds, const void *owner)
{
    struct owner_holds *claim;

    LIST_FOREACH(claim, &holds->claims, link) {
        if (claim->owner == owner)
            return claim;
    }
    return NULL;
}

void holds_add(struct holds *holds, const void *owner, const struct gpu_set *gpus, enum hold hold,
               int64_t until_ns, const char *by)
{
    struct owner_holds *claim = find_claim(holds, owner);

    if (claim == NULL) {
        claim = xcalloc(1, sizeof(*claim));
        claim->owner = owner;
        LIST_INSERT_HEAD(&holds->claims, claim, link);
    }
    for (size_t id = 0; id < MAX_GPUS; id++) {
        struct hold_request *request = &claim->gpus[id];
        int64_t *end_ns =
            hold == HOLD_RELEASED ? &request->release_until_ns : &request->pause_until_ns;
        if (gpus->has[id])
            *end_ns = max_i64(*end_ns, until_ns);
    }
    enforce(holds, by);
}

void holds_end_bare(struct holds *holds, const struct gpu_set *gpus, const char *by)
{
    struct owner_holds *claim = find_claim(holds, NULL);

    /* Any resume ends the hold on GPUs yet to appear, which nobody could name. */
    for (unsigned id = 0; claim != NULL && id < MAX_GPUS; id++) {
        if (gpus->has[id] || engine_gpu(holds->engine, id) == NULL)
            claim->gpus[id] = (struct hold_request){0};
    }
    enforce(holds, by);
}

void holds_end_lease(struct holds *holds, const void *owner)
{
    struct owner_holds *claim = find_claim(holds, owner);

    if (claim == NULL)
        return;
    LIST_REMOVE(claim, link);
    enforce(holds, "the end of a lease");
    free(claim);
}

unsigned holds_count_leases(const struct holds *holds, unsigned gpu)
{
    int64_t now_ns = clock_now_ns();
    const struct owner_holds *claim;
    unsigned count = 0;

    LIST_FOREACH(claim, &holds->claims, link)
        count += claim->owner != NULL && requested_hold(&claim->gpus[gpu], now_ns) != HOLD_NONE;
    return count;
}
