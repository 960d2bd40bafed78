#include "tools/doctor/engine_status.h"

#include "tools/doctor/verdict.h"

#define POLL_NS (100 * MS)

static bool says_pending(const struct doc_reason *reason)
{
    return reason != NULL && reason->status == STATUS_PENDING;
}

static bool gpu_is_pending(const struct doc_gpu *gpu)
{
    const struct doc_source *nvml = gpu->sources.of[SOURCE_NVML];
    struct arena arena = {0};
    doc_fields fields = fields_to_judge(&arena, gpu);
    bool pending = says_pending(gpu->card.health.reason);

    FOR_EACH(field, fields)
        pending |= field->status == STATUS_PENDING;
    arena_free(&arena);
    return pending || nvml == NULL || (!nvml->up && nvml->reason == NULL);
}

static bool is_pending(const struct doc_status *status)
{
    FOR_EACH(gpu, status->gpus) {
        if (gpu_is_pending(gpu))
            return true;
    }
    /* The GPUs appear one turn of the engine's loop after the driver has listed them. */
    return says_pending(status->health.reason) || says_pending(status->driver.reason) ||
           (status->driver.reason == NULL && status->gpus.count == 0);
}

bool engine_status_await(struct client *client, scalar_array gpus, struct rpc_reply *reply,
                         int64_t timeout_ns, int64_t longest_ns)
{
    int64_t deadline_ns = clock_now_ns() + longest_ns;
    struct rpc_request request = {.command = RPC_STATUS};
    bool answered;

    while ((answered = client_call(client, &request, reply, timeout_ns)) &&
           is_pending(reply->status) && clock_now_ns() < deadline_ns) {
        rpc_reply_free(reply);
        clock_sleep_ns(POLL_NS);
    }
    if (!answered || gpus.count == 0 || reply->status->gpus.count == 0)
        return answered;
    /* An engine that has just started does not know its GPUs yet, so they are chosen last. */
    rpc_reply_free(reply);
    request.gpus = gpus;
    return client_call(client, &request, reply, timeout_ns);
}
