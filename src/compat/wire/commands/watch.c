/* Starting and ending watches, and updating them by hand. */
#include "compat/wire/handlers.h"

#include "compat/wire/injection.h"
#include "compat/wire/live.h"
#include "compat/wire/watches.h"

#include <math.h>

#define LONGEST_KEEP_SECONDS (366 * 86400.0)

/* A watch settles by itself within the patience for a reading. */
#define SETTLE_PATIENCE_NS (2 * WIRE_READ_PATIENCE_NS)

/* DCGM's retention is a time only. */
static struct watch_terms terms_of(const struct wire_client *client, int64_t interval_us,
                                   double keep_seconds, int32_t keep_samples)
{
    int64_t interval_ns = wire_interval_ns(client, interval_us);
    double seconds = fmax(floor(keep_seconds), 1.1 * keep_samples * to_seconds(interval_ns));

    return (struct watch_terms){interval_ns,
                                (int64_t)(fmin(fmax(seconds, 1), LONGEST_KEEP_SECONDS) * SECOND)};
}

static int await_samples(struct wire_call *call, bool late)
{
    return wire_watches_are_settled(call->client) || late ? DCGM_ST_OK : DCGM_ST_PENDING;
}

static int watch_or_end(struct wire_call *call, bool watches, const entity_refs *entities,
                        const wire_fields *fields, struct watch_terms terms)
{
    if (!watches) {
        wire_unwatch(call->client, entities, fields);
        return DCGM_ST_OK;
    }
    int status = wire_watch(call->client, entities, fields, terms);
    return status == DCGM_ST_OK ? wire_wait(call, await_samples, SETTLE_PATIENCE_NS) : status;
}

int wire_handle_watch(struct wire_call *call)
{
    const struct wire_watch *asked = call->body;
    entity_refs entities;
    wire_fields fields;
    int status = wire_group_members(call, asked->group, &entities);

    if (status == DCGM_ST_OK)
        status = wire_field_group_fields(call, asked->field_group, &fields);
    if (status != DCGM_ST_OK)
        return status;
    return watch_or_end(
        call, call->command == WIRE_WATCH, &entities, &fields,
        terms_of(call->client, asked->interval_us, asked->keep_seconds, asked->keep_samples));
}

int wire_handle_watch_one(struct wire_call *call)
{
    const struct wire_watch_one *asked = call->body;
    const struct field *field = wire_field_by_id(asked->field);
    struct entity_ref ref;

    if (field == NULL)
        return DCGM_ST_UNKNOWN_FIELD;
    if (!wire_entity_of(asked->entity_group, asked->entity, &ref) ||
        (engine_entity(call->engine, ref) == NULL && !wire_is_fake(call->client, ref)))
        return DCGM_ST_BADPARAM;
    return watch_or_end(
        call, call->command == WIRE_WATCH_ONE, &(entity_refs){&ref, .count = 1},
        &(wire_fields){&field, .count = 1},
        terms_of(call->client, asked->interval_us, asked->keep_seconds, asked->keep_samples));
}

/* The engine reads an automatic watch's fields the moment that they are due. */
int wire_handle_update(struct wire_call *call)
{
    wire_watches_update(call->client);
    if (((struct wire_update *)call->body)->waits == 0)
        return DCGM_ST_OK;
    return wire_wait(call, await_samples, SETTLE_PATIENCE_NS);
}
