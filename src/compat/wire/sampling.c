/* Which readings become samples of a series, and under what time. */
#include "compat/wire/watches_internal.h"

#include "compat/wire/live.h"
#include "rpc/server/subscription.h"
#include "services/health/service.h"

enum {
    MAX_KEPT_SAMPLES = 256 * 1024, /* for one client, shared evenly by its series */
};

/*
 * A reading reaches the engine some time after it was made. If a client has been told a later time
 * meanwhile, it would never ask for that moment again, so the sample gets the next one.
 */
static void store(struct watched_pair *pair, struct wire_sample sample, int64_t at_ns)
{
    const struct wire_request *request = pair->request;
    struct wire_server *server = request->all->server;
    int64_t keep_ns = request->terms.keep_ns;
    int64_t most = MAX_KEPT_SAMPLES / (int64_t)request->all->count;

    if (keep_ns / pair->interval_ns > most)
        keep_ns = most * pair->interval_ns;
    sample.time_us = max_i64(wire_time_us(at_ns),
                             max_i64(server->told_us, pair->series.newest.at_ns / 1000) + 1);
    server->stamped_us = max_i64(server->stamped_us, sample.time_us);
    series_add(&pair->series, &sample, keep_ns);
    pair->sampled_ns = at_ns;
}

/* Whose value the pair has; NULL if the entity has gone, or is a fake. */
static const struct entity *source_of(const struct watched_pair *pair)
{
    const struct entity *entity =
        engine_entity(pair->request->all->server->control->engine, pair->series.entity);

    return entity != NULL ? entity_owner(entity, pair->series.field) : NULL;
}

static struct reading read_pair(const struct watched_pair *pair, const struct entity *source)
{
    static const struct reason gone =
        FIXED_REASON(STATUS_GPU_LOST, LAYER_DRIVER, "the driver no longer lists it");

    return source != NULL ? subscription_read(pair->request->subscription, source, pair->position)
                          : reading_absent(&gone);
}

static int xid_scope_of(const struct entity *source)
{
    return source->gpu->parent != NULL ? (int)source->gpu->entity.number : XID_WHOLE_GPU;
}

void sampling_start(struct watched_pair *pair)
{
    const struct entity *source = source_of(pair);

    if (pair->series.field->id == FIELD_XID && source != NULL)
        pair->xid_cursor = xid_ledger_end(health_xids(source->gpu));
}

static void take_xids(struct watched_pair *pair, const struct entity *source)
{
    struct recent_xid xid;

    while (source != NULL &&
           xid_ledger_next(health_xids(source->gpu), xid_scope_of(source), &pair->xid_cursor, &xid))
        store(pair, (struct wire_sample){.integer = xid.code}, xid.at_ns);
}

/* `insists` ends a wait: there is to be a sample, even of an older reading or of none. */
static void take_reading(struct watched_pair *pair, const struct reading *reading, bool insists)
{
    const struct wire_request *request = pair->request;
    const struct field *field = pair->series.field;
    bool is_first = pair->series.newest.at_ns == 0, is_automatic = !request->is_manual;

    if (reading->status == STATUS_OK && reading->at_ns == pair->sampled_ns)
        return;
    struct wire_sample sample = wire_sample_of(field, reading, 0);
    struct wire_sample newest = series_newest(&pair->series);
    if (reading->status == STATUS_OK) {
        if (insists ||
            (is_automatic && (!request->is_settling || reading->at_ns >= request->asked_ns)))
            store(pair, sample, reading->at_ns);
        return;
    }
    int64_t now_ns = clock_now_ns();
    bool newest_stands = reading->status == STATUS_PENDING &&
                         now_ns - pair->sampled_ns < reading_lifetime_ns(pair->interval_ns);
    if (!insists && request->is_settling && (is_first || newest_stands))
        return;
    if (insists || wire_blank_number(field, &newest) != wire_blank_number(field, &sample) ||
        (is_automatic && now_ns - pair->sampled_ns >= pair->interval_ns))
        store(pair, sample, now_ns);
}

/* An Xid is the latest until its cause has been cleared, even if it came before the watch. */
static struct wire_sample latest_xid(const struct watched_pair *pair, const struct entity *source,
                                     const struct reading *reading)
{
    const struct field *field = pair->series.field;
    const struct xid *xid = xid_ledger_latest(health_xids(source->gpu), xid_scope_of(source));
    struct wire_sample newest = series_newest(&pair->series);

    if (xid != NULL && newest.integer != xid->code)
        return (struct wire_sample){.time_us = xid->wall_ns / 1000, .integer = xid->code};
    if (xid != NULL)
        return newest;
    if (reading->status != STATUS_OK && reading->status != STATUS_PENDING)
        return wire_sample_of(field, reading, clock_wall_ns() / 1000);
    return wire_no_sample(field, DCGM_ST_NO_DATA);
}

static struct wire_sample bring_up_to_date(struct watched_pair *pair, bool insists)
{
    const struct entity *source = source_of(pair);
    struct reading reading = read_pair(pair, source);

    if (pair->series.field->id == FIELD_XID) {
        take_xids(pair, source);
        return source != NULL ? latest_xid(pair, source, &reading)
                              : wire_no_sample(pair->series.field, DCGM_ST_NO_DATA);
    }
    if (source != NULL || pair->series.newest.at_ns != 0)
        take_reading(pair, &reading, insists);
    return series_newest(&pair->series);
}

struct wire_sample sampling_latest(struct watched_pair *pair)
{
    return pair->request != NULL ? bring_up_to_date(pair, false) : series_newest(&pair->series);
}

void sampling_collect(struct wire_request *request)
{
    int64_t now_ns = clock_now_ns();
    bool settles =
        request->is_settling && (now_ns - request->asked_ns >= WIRE_READ_PATIENCE_NS ||
                                 !subscription_is_awaiting(request->subscription, WINDOWS_NONE));
    struct watched_pair *pair;

    if (request->is_settling && !settles && request->is_manual)
        return;
    LIST_FOREACH(pair, &request->members, link)
        bring_up_to_date(pair, settles && (request->is_manual || pair->series.newest.at_ns == 0));
    request->is_settling &= !settles;
    request->collected_ns = now_ns;
}
