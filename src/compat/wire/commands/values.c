/* The latest values, and those of a range of time. */
#include "compat/wire/handlers.h"

#include "compat/wire/injection.h"
#include "compat/wire/live.h"
#include "compat/wire/watches.h"
#include "model/fields/dcgm_meta.h"

enum {
    MAX_VALUES_FOR_OTHERS = 8192, /* in one request of a client that is not an operator */
    MAX_LIVE_VALUES = 4096,
};

struct latest_request {
    struct wire_latest_terms *terms;
    ARRAY_OF(dcgmGroupEntityPair_t) entities;
    wire_fields fields;
};

static bool is_global(const struct field *field)
{
    const struct dcgm_field_row *row = dcgm_field_by_id(field->id);

    return row != NULL && !row->is_of_entities;
}

/* A field of the node is any GPU's, and is given under whatever entity was asked for. */
static struct watched find_series(const struct wire_call *call, dcgmGroupEntityPair_t asked,
                                  const struct field *field, struct entity_ref *ref)
{
    struct watched found = {0};

    if (wire_entity_of(asked.entityGroupId, asked.entityId, ref))
        found = wire_watched(call->client, *ref, field);
    else
        *ref = (struct entity_ref){ENTITY_GPU, ENTITY_EVERY};
    if (found.series != NULL)
        return found;
    if (is_global(field)) {
        FOR_EACH_ENTITY_OF(entity, call->engine) {
            if ((found = wire_watched(call->client, entity->ref, field)).series != NULL)
                return found;
        }
    }
    return (struct watched){.latest = wire_no_sample(field, DCGM_ST_NOT_WATCHED)};
}

static struct wire_sample latest_sample(const struct wire_call *call, dcgmGroupEntityPair_t asked,
                                        const struct field *field)
{
    const struct wire_sample *injected;
    struct entity_ref ref;
    struct watched found = find_series(call, asked, field, &ref);
    size_t count = wire_injected(call->client, ref, field->id, &injected);

    if (count > 0 && (injected[count - 1].time_us >= found.latest.time_us ||
                      wire_injection_hides(call->client, ref, field->id, found.latest.time_us,
                                           found.interval_ns)))
        return injected[count - 1];
    return found.latest;
}

/* NULL if there is none to read it from. */
static const struct entity *live_entity(const struct wire_call *call, dcgmGroupEntityPair_t asked,
                                        bool any_will_do)
{
    const struct entity *entity = NULL;
    struct entity_ref ref;

    if (wire_entity_of(asked.entityGroupId, asked.entityId, &ref) &&
        !wire_is_fake(call->client, ref))
        entity = engine_entity(call->engine, ref);
    return entity == NULL && any_will_do ? engine_next_entity(call->engine, NULL) : entity;
}

/* A mean or a rate needs a span of time, and an Xid is an event: they come from watches. */
static bool can_be_read_live(const struct field *field)
{
    return !field_is_profiling(field) && !field_is_rate(field) && field->id != FIELD_XID;
}

static void add_live_record(struct wire_call *call, dcgmGroupEntityPair_t asked,
                            const struct field *field, size_t position)
{
    const struct entity *entity = live_entity(call, asked, is_global(field));
    struct reading reading;
    struct wire_sample sample;

    if (entity != NULL) {
        reading = wire_live_read(call, entity, position);
        sample = wire_sample_of(
            field, &reading,
            wire_time_us(reading.status == STATUS_OK ? reading.at_ns : clock_now_ns()));
    } else {
        /* As with a real GPU, what a fake one lacks is blank, and not an error. */
        sample = latest_sample(call, asked, field);
        struct entity_ref ref;
        if (sample.status != DCGM_ST_OK &&
            wire_entity_of(asked.entityGroupId, asked.entityId, &ref) &&
            wire_is_fake(call->client, ref))
            sample = wire_blank(field, 0, clock_wall_ns() / 1000);
    }
    wire_add_record(&call->tail, asked, field, &sample);
}

static int add_latest_records(struct wire_call *call, const struct latest_request *request)
{
    bool is_live = call->live != NULL;

    FOR_EACH(entity, request->entities) {
        size_t position = 0;
        FOR_EACH(field, request->fields) {
            if (is_live && can_be_read_live(*field)) {
                add_live_record(call, *entity, *field, position++);
                continue;
            }
            struct wire_sample sample = latest_sample(call, *entity, *field);
            wire_add_record(&call->tail, *entity, *field, &sample);
        }
        if (call->tail.length > WIRE_MAX_RECORD_BYTES) {
            buffer_free(&call->tail);
            return DCGM_ST_INSUFFICIENT_SIZE;
        }
    }
    request->terms->record_bytes = (uint32_t)call->tail.length;
    return DCGM_ST_OK;
}

static int read_entities(struct wire_call *call, struct latest_request *out)
{
    struct wire_latest *new = call->body;
    struct wire_latest_v2 *old = call->body;
    bool is_old = call->command == WIRE_LATEST_V2;
    entity_refs members;

    out->terms = is_old ? &old->terms : &new->terms;
    out->terms->record_bytes = 0;
    if (out->terms->entity_count > (is_old ? ARRAY_LEN(old->entities) : ARRAY_LEN(new->entities)))
        return DCGM_ST_BADPARAM;
    if (out->terms->entity_count > 0) {
        out->entities.items = is_old ? old->entities : new->entities;
        out->entities.count = out->terms->entity_count;
        return DCGM_ST_OK;
    }
    int status = wire_group_members(call, is_old ? old->group : new->group, &members);
    FOR_EACH(ref, members) {
        *ARRAY_ADD(&call->arena, &out->entities) =
            (dcgmGroupEntityPair_t){entity_kind_row(ref->kind)->dcgm_group, ref->id};
    }
    return status == DCGM_ST_OK && members.count == 0 ? DCGM_ST_GROUP_IS_EMPTY : status;
}

static int read_fields(struct wire_call *call, struct latest_request *out)
{
    const struct wire_latest_terms *terms = out->terms;

    if (terms->field_count == 0)
        return wire_field_group_fields(call, terms->field_group, &out->fields);
    if (terms->field_count > ARRAY_LEN(terms->fields))
        return DCGM_ST_BADPARAM;
    out->fields.items = arena_alloc(&call->arena, terms->field_count, sizeof(const struct field *));
    for (; out->fields.count < terms->field_count; out->fields.count++) {
        out->fields.items[out->fields.count] = wire_field_by_id(terms->fields[out->fields.count]);
        if (out->fields.items[out->fields.count] == NULL)
            return DCGM_ST_UNKNOWN_FIELD;
    }
    return DCGM_ST_OK;
}

static int finish_live(struct wire_call *call, bool late)
{
    return late || wire_live_is_ready(call) ? add_latest_records(call, call->state)
                                            : DCGM_ST_PENDING;
}

static int read_live(struct wire_call *call, const struct latest_request *request)
{
    struct latest_request *kept = arena_alloc(&call->arena, 1, sizeof(*kept));
    entity_refs entities = {0};
    wire_fields fields = {0};

    if (request->entities.count * request->fields.count > MAX_LIVE_VALUES)
        return DCGM_ST_MAX_LIMIT;
    *kept = *request;
    FOR_EACH(asked, request->entities) {
        const struct entity *entity = live_entity(call, *asked, true);
        *ARRAY_ADD(&call->arena, &entities) = entity != NULL ? entity->ref : (struct entity_ref){0};
    }
    FOR_EACH(field, request->fields) {
        if (can_be_read_live(*field))
            wire_fields_add(&fields, *field, &call->arena);
    }
    if (fields.count == 0)
        return add_latest_records(call, request);
    wire_live_start(call, &entities, fields.items, fields.count);
    call->state = kept;
    return wire_wait(call, finish_live, WIRE_READ_PATIENCE_NS);
}

int wire_handle_latest(struct wire_call *call)
{
    struct latest_request request = {0};
    int status = read_entities(call, &request);

    if (status == DCGM_ST_OK)
        status = read_fields(call, &request);
    if (status != DCGM_ST_OK)
        return status;
    if (!wire_is_operator(call->client) &&
        request.entities.count * request.fields.count > MAX_VALUES_FOR_OTHERS)
        return DCGM_ST_MAX_LIMIT;
    return request.terms->flags & DCGM_FV_FLAG_LIVE_DATA ? read_live(call, &request)
                                                         : add_latest_records(call, &request);
}

typedef ARRAY_OF(struct wire_sample) wire_samples;

/* The real and the injected samples of the range, oldest first. False if there is no such series.
 */
static bool gather(struct wire_call *call, dcgmGroupEntityPair_t entity, const struct field *field,
                   wire_samples *out)
{
    const struct wire_history *asked = call->body;
    int64_t to_us = asked->to_us != 0 ? asked->to_us : INT64_MAX;
    const struct wire_sample *injected;
    struct entity_ref ref;
    struct watched found = find_series(call, entity, field, &ref);
    size_t count = wire_injected(call->client, ref, field->id, &injected), next = 0;
    struct sample_cursor cursor = {0};
    struct wire_sample real;

    if (found.series != NULL)
        cursor = series_seek(found.series, asked->from_us);
    for (bool has_more = true; has_more;) {
        has_more = found.series != NULL && series_next(found.series, &cursor, &real) &&
                   real.time_us <= to_us;
        for (; next < count && injected[next].time_us <= (has_more ? real.time_us : to_us);
             next++) {
            if (injected[next].time_us >= asked->from_us)
                *ARRAY_ADD(&call->arena, out) = injected[next];
        }
        if (has_more &&
            !wire_injection_hides(call->client, ref, field->id, real.time_us, found.interval_ns))
            *ARRAY_ADD(&call->arena, out) = real;
    }
    return found.series != NULL || count > 0;
}

int wire_handle_history(struct wire_call *call)
{
    struct wire_history *asked = call->body;
    dcgmGroupEntityPair_t entity = {asked->entity_group, asked->entity};
    const struct field *field = wire_field_by_id(asked->field);
    wire_samples samples = {0};
    uint32_t count = 0;

    asked->record_bytes = 0;
    if (field == NULL)
        return DCGM_ST_UNKNOWN_FIELD;
    if (asked->count == 0 ||
        (asked->order != DCGM_ORDER_ASCENDING && asked->order != DCGM_ORDER_DESCENDING))
        return DCGM_ST_BADPARAM;
    if (!gather(call, entity, field, &samples))
        return DCGM_ST_NOT_WATCHED;
    if (samples.count == 0)
        return DCGM_ST_NO_DATA;
    for (; count < samples.count && count < asked->count; count++) {
        size_t before = call->tail.length;
        size_t at = asked->order == DCGM_ORDER_ASCENDING ? count : samples.count - 1 - count;
        wire_add_record(&call->tail, entity, field, &samples.items[at]);
        if (call->tail.length > WIRE_MAX_RECORD_BYTES) {
            call->tail.length = before;
            break;
        }
    }
    asked->count = count;
    asked->record_bytes = (uint32_t)call->tail.length;
    return DCGM_ST_OK;
}
