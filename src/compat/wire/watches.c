#include "compat/wire/watches_internal.h"

#include "compat/wire/live.h"
#include "rpc/server/subscription.h"

#include <event2/event.h>
#include <string.h>

/* A manual watch of device fields has the driver asked only when its client says so. */
#define MANUAL_INTERVAL_NS (3600 * SECOND)

enum {
    MAX_REQUESTS = 256,            /* of one client */
    MAX_PAIRS = 16384,             /* likewise */
    MAX_PAIRS_OF_ANOTHER = 4096,   /* of one that is not an operator */
    MAX_REQUESTS_OF_OTHERS = 1024, /* of all those together */
    MAX_PAIRS_OF_OTHERS = 8192,
    COLLECTIONS_PER_INTERVAL = 4, /* at most */
};

static uint64_t key_for(struct entity_ref entity, const struct field *field)
{
    return (uint64_t)entity.kind << 48 | (uint64_t)entity.id << 16 | field->id;
}

/* Where it is, or would be. */
static struct watched_pair *find_pair(const struct wire_watches *all, uint64_t key, size_t *at)
{
    *at = 0;
    for (size_t high = all->count; *at < high;) {
        size_t middle = (*at + high) / 2;
        const struct series *series = &all->pairs[middle]->series;
        uint64_t found = key_for(series->entity, series->field);
        if (found == key)
            return all->pairs[middle];
        if (found < key)
            *at = middle + 1;
        else
            high = middle;
    }
    return NULL;
}

static struct watched_pair *find_or_add_pair(struct wire_watches *all, struct entity_ref entity,
                                             const struct field *field)
{
    struct wire_server *server = all->server;
    size_t at;
    struct watched_pair *pair = find_pair(all, key_for(entity, field), &at);

    if (pair != NULL)
        return pair;
    pair = xcalloc(1, sizeof(*pair));
    pair->series = (struct series){entity, field,
                                   .budget = all->asker == OPERATORS ? &server->operators_history
                                                                     : &server->others_history};
    all->pairs = xrealloc(all->pairs, all->count + 1, sizeof(struct watched_pair *));
    memmove(all->pairs + at + 1, all->pairs + at,
            (all->count++ - at) * sizeof(struct watched_pair *));
    all->pairs[at] = pair;
    return pair;
}

/* What is no longer watched stays readable for as long as its last sample stands. */
static bool has_lapsed(const struct watched_pair *pair, int64_t now_ns)
{
    return pair->request == NULL &&
           now_ns - pair->sampled_ns >= reading_lifetime_ns(pair->interval_ns);
}

static void drop_pairs(struct wire_watches *all, int64_t lapsed_by_ns)
{
    size_t kept = 0;

    for (size_t i = 0; i < all->count; i++) {
        if (has_lapsed(all->pairs[i], lapsed_by_ns)) {
            series_clear(&all->pairs[i]->series);
            free(all->pairs[i]);
        } else {
            all->pairs[kept++] = all->pairs[i];
        }
    }
    all->count = kept;
}

static void detach(struct watched_pair *pair)
{
    if (pair->request == NULL)
        return;
    LIST_REMOVE(pair, link);
    pair->request->has_shrunk = true;
    pair->request = NULL;
}

static void free_request(struct wire_request *request)
{
    while (!LIST_EMPTY(&request->members))
        detach(LIST_FIRST(&request->members));
    LIST_REMOVE(request, link);
    subscription_free(request->subscription);
    event_free(request->collect);
    free(request);
}

static size_t position_of(wire_fields *fields, const struct field *field, struct arena *arena)
{
    for (size_t at = 0; at < fields->count; at++) {
        if (fields->items[at] == field)
            return at;
    }
    wire_fields_add(fields, field, arena);
    return fields->count - 1;
}

/* Subscribes to what its members need. The old subscription goes last, so sessions stay open. */
static void subscribe(struct wire_request *request)
{
    struct subscription *old = request->subscription;
    struct arena arena = {0};
    entity_refs entities = {0};
    wire_fields fields = {0};
    bool has_spans = false;
    struct watched_pair *pair;

    /* Members were added entity by entity. */
    LIST_FOREACH(pair, &request->members, link) {
        if (entities.count == 0 ||
            !entity_ref_equal(entities.items[entities.count - 1], pair->series.entity))
            *ARRAY_ADD(&arena, &entities) = pair->series.entity;
    }
    LIST_FOREACH(pair, &request->members, link)
        position_of(&fields, pair->series.field, &arena);
    if (old == NULL || entities.count * fields.count < request->pairs) {
        LIST_FOREACH(pair, &request->members, link) {
            const struct field *field = pair->series.field;
            pair->position = position_of(&fields, field, &arena);
            has_spans |= field_is_profiling(field) || field_is_rate(field);
        }
        request->pairs = entities.count * fields.count;
        request->subscription = wire_subscribe(
            request->all->server->control, request->all->asker, request->all->origin, &entities,
            fields.items, fields.count,
            request->is_manual && !has_spans ? MANUAL_INTERVAL_NS : request->terms.interval_ns);
        subscription_free(old);
        request->asked_ns = clock_now_ns();
        request->is_settling = true;
    }
    request->has_shrunk = false;
    arena_free(&arena);
}

static void tidy(struct wire_watches *all)
{
    for (struct wire_request *request = LIST_FIRST(&all->requests), *next; request != NULL;
         request = next) {
        next = LIST_NEXT(request, link);
        if (LIST_EMPTY(&request->members))
            free_request(request);
        else if (request->has_shrunk)
            subscribe(request);
    }
    drop_pairs(all, clock_now_ns());
}

static void on_collect(evutil_socket_t fd, short events, void *request)
{
    (void)fd;
    (void)events;
    sampling_collect(request);
}

static void on_engine_turn(void *context)
{
    const struct wire_watches *all = context;
    int64_t now_ns = clock_now_ns();
    const struct wire_request *request;

    LIST_FOREACH(request, &all->requests, link) {
        int64_t gap_ns = min_i64(request->terms.interval_ns / COLLECTIONS_PER_INTERVAL, SECOND);
        struct timeval wait = clock_timeval(request->collected_ns + gap_ns - now_ns);
        if (!evtimer_pending(request->collect, NULL))
            evtimer_add(request->collect, &wait);
    }
}

static struct wire_watches *existing_watches(const struct wire_client *client)
{
    struct wire_watches *all;

    if (client->watches != NULL || !client->persists)
        return client->watches;
    LIST_FOREACH(all, &client->server->watches, link) {
        if (all->persists && all->asker == client->asker)
            return all;
    }
    return NULL;
}

static struct wire_watches *watches_of(struct wire_client *client)
{
    struct wire_watches *all = existing_watches(client);
    const struct field *no_field = NULL;

    if (all != NULL)
        return all;
    all = xcalloc(1, sizeof(*all));
    *all = (struct wire_watches){client->server, client->asker, client->origin,
                                 .persists = client->persists};
    all->changes = watch_new(client->control->engine, &no_field, 0, SECOND, &(struct selector){0});
    watch_on_change(all->changes, on_engine_turn, all);
    LIST_INSERT_HEAD(&client->server->watches, all, link);
    if (!client->persists)
        client->watches = all;
    return all;
}

static void free_watches(struct wire_watches *all)
{
    for (struct wire_request *request = LIST_FIRST(&all->requests), *next; request != NULL;
         request = next) {
        next = LIST_NEXT(request, link);
        free_request(request);
    }
    drop_pairs(all, NEVER);
    LIST_REMOVE(all, link);
    watch_free(all->changes);
    free(all->pairs);
    free(all);
}

struct watch_load {
    size_t requests, pairs;
};

static void add_load(struct watch_load *load, const struct wire_watches *all)
{
    const struct wire_request *request;
    size_t pairs = 0;

    LIST_FOREACH(request, &all->requests, link) {
        load->requests++;
        pairs += request->pairs;
    }
    load->pairs += pairs > all->count ? pairs : all->count;
}

/* Watching the same again takes no more room. */
static bool has_room(const struct wire_client *client, const entity_refs *entities,
                     const wire_fields *fields)
{
    const struct wire_watches *own_watches = existing_watches(client), *all;
    size_t wanted = entities->count * fields->count, replaced = 0, at;
    size_t most = wire_is_operator(client) ? MAX_PAIRS : MAX_PAIRS_OF_ANOTHER;
    struct watch_load own = {0}, others = {0};

    if (wanted > most)
        return false;
    if (own_watches != NULL) {
        add_load(&own, own_watches);
        FOR_EACH(entity, *entities) {
            FOR_EACH(field, *fields)
                replaced += find_pair(own_watches, key_for(*entity, *field), &at) != NULL;
        }
    }
    LIST_FOREACH(all, &client->server->watches, link) {
        if (all->asker != OPERATORS)
            add_load(&others, all);
    }
    return own.requests < MAX_REQUESTS && own.pairs + wanted - replaced <= most &&
           (wire_is_operator(client) || (others.requests < MAX_REQUESTS_OF_OTHERS &&
                                         others.pairs + wanted - replaced <= MAX_PAIRS_OF_OTHERS));
}

/* Persistent watches that have all ended leave nothing behind, once their samples have lapsed. */
static void sweep(struct wire_server *server)
{
    for (struct wire_watches *all = LIST_FIRST(&server->watches), *next; all != NULL; all = next) {
        next = LIST_NEXT(all, link);
        drop_pairs(all, clock_now_ns());
        if (all->persists && all->count == 0)
            free_watches(all);
    }
}

int wire_watch(struct wire_client *client, const entity_refs *entities, const wire_fields *fields,
               struct watch_terms terms)
{
    if (entities->count == 0 || fields->count == 0)
        return DCGM_ST_OK;
    sweep(client->server);
    if (!has_room(client, entities, fields))
        return DCGM_ST_MAX_LIMIT;

    struct wire_watches *all = watches_of(client);
    struct wire_request *request = xcalloc(1, sizeof(*request));
    *request = (struct wire_request){all, terms, .is_manual = client->is_manual};
    request->collect = evtimer_new(client->control->loop, on_collect, request);
    LIST_INSERT_HEAD(&all->requests, request, link);
    FOR_EACH(entity, *entities) {
        FOR_EACH(field, *fields) {
            struct watched_pair *pair = find_or_add_pair(all, *entity, *field);
            bool is_new = pair->request == NULL;
            if (pair->request == request)
                continue;
            if (!is_new)
                sampling_latest(pair);
            detach(pair);
            pair->request = request;
            pair->interval_ns = terms.interval_ns;
            LIST_INSERT_HEAD(&request->members, pair, link);
            if (is_new)
                sampling_start(pair);
        }
    }
    subscribe(request);
    tidy(all);
    return DCGM_ST_OK;
}

void wire_unwatch(struct wire_client *client, const entity_refs *entities,
                  const wire_fields *fields)
{
    struct wire_watches *all = existing_watches(client);
    size_t at;

    if (all == NULL)
        return;
    FOR_EACH(entity, *entities) {
        FOR_EACH(field, *fields) {
            struct watched_pair *pair = find_pair(all, key_for(*entity, *field), &at);
            if (pair == NULL)
                continue;
            sampling_latest(pair);
            detach(pair);
        }
    }
    tidy(all);
}

void wire_watches_update(struct wire_client *client)
{
    const struct wire_watches *all = existing_watches(client);
    int64_t now_ns = clock_now_ns();
    struct wire_request *request;

    if (all == NULL)
        return;
    LIST_FOREACH(request, &all->requests, link) {
        if (!request->is_manual || request->is_settling ||
            now_ns - request->asked_ns < request->terms.interval_ns)
            continue;
        subscription_refresh(request->subscription);
        request->asked_ns = now_ns;
        request->is_settling = true;
    }
}

bool wire_watches_are_settled(struct wire_client *client)
{
    const struct wire_watches *all = existing_watches(client);
    struct wire_request *request;
    bool are_settled = true;

    if (all == NULL)
        return true;
    LIST_FOREACH(request, &all->requests, link) {
        if (request->is_settling)
            sampling_collect(request);
        are_settled &= !request->is_settling;
    }
    return are_settled;
}

/* What has come for this client is stored first, so that the range which ends here has it. */
int64_t wire_tell_time_us(const struct wire_client *client)
{
    const struct wire_watches *all = existing_watches(client);
    struct wire_server *server = client->server;

    for (struct wire_request *request = all != NULL ? LIST_FIRST(&all->requests) : NULL;
         request != NULL; request = LIST_NEXT(request, link)) {
        if (evtimer_pending(request->collect, NULL))
            sampling_collect(request);
        evtimer_del(request->collect);
    }
    server->told_us = max_i64(max_i64(server->told_us, server->stamped_us), clock_wall_ns() / 1000);
    return server->told_us;
}

static struct watched_pair *readable_pair(const struct wire_watches *all, uint64_t key)
{
    size_t at;
    struct watched_pair *pair = all != NULL ? find_pair(all, key, &at) : NULL;

    return pair == NULL || (pair->request == NULL && has_lapsed(pair, clock_now_ns())) ? NULL
                                                                                       : pair;
}

/* Of others' series, that of the oldest client, so that newcomers do not change which one it is. */
static struct watched_pair *others_pair(const struct wire_server *server, uint64_t key)
{
    struct watched_pair *found = NULL;
    const struct wire_watches *all;

    LIST_FOREACH(all, &server->watches, link) {
        struct watched_pair *pair = readable_pair(all, key);
        if (pair != NULL && (found == NULL || pair->request != NULL))
            found = pair;
    }
    return found;
}

struct watched wire_watched(const struct wire_client *client, struct entity_ref entity,
                            const struct field *field)
{
    uint64_t key = key_for(entity, field);
    struct watched_pair *pair = readable_pair(existing_watches(client), key);

    if (pair == NULL || pair->request == NULL) {
        struct watched_pair *other = others_pair(client->server, key);
        pair = pair == NULL || (other != NULL && other->request != NULL) ? other : pair;
    }
    if (pair == NULL)
        return (struct watched){.latest = wire_no_sample(field, DCGM_ST_NOT_WATCHED)};
    return (struct watched){&pair->series, sampling_latest(pair), pair->interval_ns};
}

void wire_watches_leave(struct wire_client *client)
{
    if (client->watches != NULL)
        free_watches(client->watches);
}

void wire_watches_free_persistent(struct wire_server *server)
{
    for (struct wire_watches *all = LIST_FIRST(&server->watches), *next; all != NULL; all = next) {
        next = LIST_NEXT(all, link);
        free_watches(all);
    }
}
