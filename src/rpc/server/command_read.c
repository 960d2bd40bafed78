/* status, round and watch. */
#include "rpc/server/command.h"

#include "base/clock.h"
#include "outputs/publisher/publisher.h"
#include "outputs/status/status.h"
#include "rpc/server/subscription.h"

enum {
    GUEST_MIN_INTERVAL_MS = 1000,
    GUEST_MAX_FIELDS = 256,
};

void command_status(struct call *call)
{
    const struct session *session = call->session;
    struct arena *arena = &call->reply.arena;
    struct doc_status *status =
        session->subscription != NULL
            ? subscription_status(session->subscription, arena)
            : describe_status(arena, call->engine,
                              &(struct field_choice){.watch = publishers_configured_watch(
                                                         &session->control->publishers)});
    size_t kept = 0;

    FOR_EACH(gpu, status->gpus) {
        if (call->gpus.has[doc_gpu_id(gpu)])
            status->gpus.items[kept++] = *gpu;
    }
    status->gpus.count = kept;
    call->reply.status = status;
    call->reply.exporting = publishers_are_exporting(&session->control->publishers);
}

static bool finish_round(struct call *call, bool late)
{
    if (!late && !subscription_round_is_over(call->session->subscription))
        return false;
    subscription_end_round(call->session->subscription);
    command_status(call);
    return true;
}

void command_round(struct call *call)
{
    if (call->session->subscription == NULL) {
        buffer_add(&call->error, "a round needs a watch");
        return;
    }
    subscription_start_round(call->session->subscription);
    call->finish = finish_round;
}

static const struct field *find_field(struct scalar name, struct buffer *error)
{
    const char *text = name.kind == SCALAR_TEXT ? name.text : NULL;
    int64_t id = name.kind == SCALAR_INTEGER ? name.integer : 0;
    char spelling[FIELD_NAME_SIZE];
    const struct field *field = NULL;

    if (name.kind == SCALAR_INTEGER || (text != NULL && parse_integer(text, 0, INT64_MAX, &id))) {
        field = id >= 0 && id <= UINT16_MAX ? field_by_id((unsigned)id) : NULL;
        if (field == NULL)
            buffer_printf(error, "there is no field with the id %lld", (long long)id);
    } else if (text == NULL) {
        buffer_add(error, "a field is given by its name or its id");
    } else if ((field = field_by_name(text, spelling)) == NULL) {
        field_nearest_name(text, spelling);
        buffer_printf(error, "there is no field \"%.100s\"; did you mean %s?", text, spelling);
    }
    return field;
}

void command_watch(struct call *call)
{
    struct session *session = call->session;
    bool guest = session->peer.rank == RANK_GUEST;
    int64_t interval_ms = call->request.watch.interval_ms;
    const struct field *fields[REQUEST_MAX_FIELDS + 1];
    size_t count = 0;

    if (call->request.gpus.count > 0 && call->request.watch.entities.count > 0) {
        buffer_add(&call->error, "a watch takes \"gpus\" or \"entities\", but not both");
        return;
    }
    if (guest && call->request.watch.fields.count > GUEST_MAX_FIELDS) {
        buffer_printf(&call->error, "\"fields\" must be an array of up to %d names or ids",
                      GUEST_MAX_FIELDS);
        return;
    }
    FOR_EACH(name, call->request.watch.fields) {
        if ((fields[count++] = find_field(*name, &call->error)) == NULL)
            return;
    }
    if (call->request.watch.processes)
        fields[count++] = &processes_field;
    if (guest)
        interval_ms = max_i64(interval_ms, GUEST_MIN_INTERVAL_MS);

    /* The old one goes last, so that a session that both need stays open. */
    struct subscription *old = session->subscription;
    struct selector gpus = gpu_set_selector(&call->gpus);
    session->subscription =
        peer_is_remote_guest(&session->peer)
            ? subscription_new_remote(session->control, fields, count, interval_ms * MS, &gpus,
                                      &call->request.watch.entities)
            : subscription_new(session->control, fields, count, interval_ms * MS, guest, &gpus,
                               &call->request.watch.entities);
    subscription_free(old);
    call->reply.interval_ms = interval_ms;
}
