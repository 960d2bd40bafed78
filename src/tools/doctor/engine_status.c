#include "tools/doctor/engine_status.h"

#include "tools/common/connect.h"
#include "tools/doctor/verdict.h"

#define POLL_NS (100 * MS)

static bool is_unjudged_yet(const json_t *owner)
{
    const json_t *health = json_object_get(owner, "health");

    return member_is(json_object_get(health, "reason"), "status", "pending");
}

static bool gpu_is_pending(const json_t *gpu)
{
    json_t *fields = fields_to_judge(gpu);
    bool pending = is_unjudged_yet(gpu);
    const json_t *nvml = json_object_get(json_object_get(gpu, "sources"), "nvml");

    for (size_t i = 0; i < json_array_size(fields); i++)
        pending |= member_is(json_array_get(fields, i), "status", "pending");
    json_decref(fields);
    return pending ||
           (!json_is_true(json_object_get(nvml, "up")) && json_object_get(nvml, "reason") == NULL);
}

static bool is_pending(const json_t *status)
{
    const json_t *gpus = json_object_get(status, "gpus");
    const json_t *reason = json_object_get(json_object_get(status, "driver"), "reason");

    for (size_t i = 0; i < json_array_size(gpus); i++) {
        if (gpu_is_pending(json_array_get(gpus, i)))
            return true;
    }
    if (is_unjudged_yet(status))
        return true;
    /* The GPUs appear one turn of the engine's loop after the driver has listed them. */
    return reason == NULL ? json_array_size(gpus) == 0 : member_is(reason, "status", "pending");
}

json_t *engine_status_fetch(struct client *client, const struct buffer *gpus, int64_t timeout_ns)
{
    json_t *reply = client_call_json(client, request_new("status", gpus), timeout_ns);
    json_t *status = json_incref(json_object_get(reply, "status"));

    if (reply != NULL && status == NULL)
        TEXT_COPY(client->error, "the engine's reply holds no status");
    json_decref(reply);
    return status;
}

/* An engine that has just started does not know its GPUs yet, so they are chosen last. */
json_t *engine_status_await(struct client *client, const struct buffer *gpus, int64_t timeout_ns,
                            int64_t longest_ns)
{
    int64_t deadline_ns = clock_now_ns() + longest_ns;
    json_t *status = engine_status_fetch(client, NULL, timeout_ns);

    while (status != NULL && is_pending(status) && clock_now_ns() < deadline_ns) {
        json_decref(status);
        clock_sleep_ns(POLL_NS);
        status = engine_status_fetch(client, NULL, timeout_ns);
    }
    if (gpus == NULL || gpus->data == NULL || json_array_size(json_object_get(status, "gpus")) == 0)
        return status;
    json_decref(status);
    return engine_status_fetch(client, gpus, timeout_ns);
}
