/* status, round and watch. */
#include "rpc/server/command.h"

#include "base/clock.h"
#include "outputs/status/status.h"
#include "rpc/server/publisher.h"
#include "rpc/server/subscription.h"

enum {
    MIN_INTERVAL_MS = 10,
    MAX_INTERVAL_MS = 86400000,
    GUEST_MIN_INTERVAL_MS = 1000,
    MAX_FIELDS = REQUEST_MAX_FIELDS,
    GUEST_MAX_FIELDS = 256,
};

void command_status(struct call *call)
{
    const struct session *session = call->session;
    json_t *status = session->subscription != NULL
                         ? subscription_status(session->subscription)
                         : status_json(call->engine, control_configured_watch(session->control));
    json_t *gpus = json_object_get(status, "gpus");

    for (size_t i = json_array_size(gpus); i-- > 0;) {
        if (!call->gpus.has[json_integer_value(json_object_get(json_array_get(gpus, i), "gpu"))])
            json_array_remove(gpus, i);
    }
    json_object_set_new(call->reply, "status", status);
    json_object_set_new(call->reply, "exporting",
                        json_boolean(control_is_exporting(session->control)));
}

static bool finish_round(struct call *call, bool late)
{
    if (!late && !subscription_round_is_over(call->session->subscription))
        return false;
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

static const struct field *find_field(const json_t *name, struct buffer *error)
{
    const char *text = json_string_value(name);
    int64_t id = json_integer_value(name);
    char spelling[FIELD_NAME_SIZE];
    const struct field *field = NULL;

    if (json_is_integer(name) || (text != NULL && parse_integer(text, 0, INT64_MAX, &id))) {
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

static bool parse_fields(struct call *call, size_t limit, const struct field **fields,
                         size_t *count)
{
    const json_t *names = json_object_get(call->request, "fields");

    *count = json_array_size(names);
    if (!json_is_array(names) || *count > limit) {
        buffer_printf(&call->error, "\"fields\" must be an array of up to %zu names or ids", limit);
        return false;
    }
    for (size_t i = 0; i < *count; i++) {
        fields[i] = find_field(json_array_get(names, i), &call->error);
        if (fields[i] == NULL)
            return false;
    }
    return true;
}

void command_watch(struct call *call)
{
    struct session *session = call->session;
    bool guest = session->peer.rank == RANK_GUEST;
    int64_t interval_ms = json_integer_value(json_object_get(call->request, "interval_ms"));
    const struct field *fields[MAX_FIELDS + 1];
    const json_t *processes = json_object_get(call->request, "processes");
    size_t count;

    if (!parse_fields(call, guest ? GUEST_MAX_FIELDS : MAX_FIELDS, fields, &count))
        return;
    if (interval_ms < MIN_INTERVAL_MS || interval_ms > MAX_INTERVAL_MS) {
        buffer_printf(&call->error, "\"interval_ms\" must be a whole number from %d to %d",
                      MIN_INTERVAL_MS, MAX_INTERVAL_MS);
        return;
    }
    if (processes != NULL && !json_is_boolean(processes)) {
        buffer_add(&call->error, "\"processes\" must be true or false");
        return;
    }
    if (json_is_true(processes))
        fields[count++] = &processes_field;
    if (guest)
        interval_ms = max_i64(interval_ms, GUEST_MIN_INTERVAL_MS);

    /* The old one goes last, so that a session that both need stays open. */
    struct subscription *old = session->subscription;
    struct selector gpus = gpu_set_selector(&call->gpus);
    session->subscription =
        subscription_new(session->control, fields, count, interval_ms * MS, guest, &gpus);
    subscription_free(old);
    json_object_set_new(call->reply, "interval_ms", json_integer(interval_ms));
}
