#include "compat/wire/live.h"

#include "rpc/server/subscription.h"

#define LIVE_INTERVAL_NS (30 * SECOND)

enum {
    WATCH_BYTES = 16 * 1024,
    VALUE_BYTES = 320,
};

struct wire_live {
    size_t value_count;
    struct subscription *subscription;
    const struct field *const *fields;
};

struct subscription *wire_subscribe(const struct control *control, int64_t asker,
                                    enum wire_origin origin, const entity_refs *entities,
                                    const struct field *const *fields, size_t count,
                                    int64_t interval_ns)
{
    if (asker != OPERATORS && origin == WIRE_FROM_NETWORK)
        return subscription_new_remote(control, fields, count, interval_ns, &(struct selector){0},
                                       entities);
    return subscription_new(control, fields, count, interval_ns, asker != OPERATORS,
                            &(struct selector){0}, entities);
}

void wire_live_end(struct wire_call *call)
{
    if (call->live != NULL)
        subscription_free(call->live->subscription);
}

void wire_live_start(struct wire_call *call, const entity_refs *entities,
                     const struct field *const *fields, size_t count)
{
    struct wire_live *read = arena_alloc(&call->arena, 1, sizeof(*read));

    read->value_count = entities->count * count;
    read->fields = fields;
    read->subscription =
        wire_subscribe(call->client->control, call->client->asker, call->client->origin, entities,
                       fields, count, LIVE_INTERVAL_NS);
    wire_live_end(call);
    call->live = read;
}

size_t wire_live_bytes(const struct wire_call *call)
{
    return call->live != NULL ? WATCH_BYTES + call->live->value_count * VALUE_BYTES : 0;
}

bool wire_live_is_ready(const struct wire_call *call)
{
    const struct wire_live *read = call->live;

    return !subscription_is_awaiting(read->subscription, WINDOWS_NONE);
}

struct reading wire_live_read(const struct wire_call *call, const struct entity *entity,
                              size_t position)
{
    const struct wire_live *read = call->live;

    return subscription_read(read->subscription, entity_owner(entity, read->fields[position]),
                             position);
}
