/* What only our own library asks: the engine's cost, its log, its environment and its driver. */
#include "compat/wire/handlers.h"

#include "compat/wire/live.h"

#include <string.h>

int wire_handle_usage(struct wire_call *call)
{
    struct wire_usage *out = call->body;
    struct call asked = {.engine = call->engine};

    command_usage(&asked);
    out->memory_bytes = asked.reply.usage.memory_bytes.value;
    out->cpu_seconds = asked.reply.usage.cpu_seconds.value;
    out->at_ns = clock_now_ns();
    return asked.reply.usage.memory_bytes.known ? DCGM_ST_OK : DCGM_ST_NO_DATA;
}

int wire_handle_hardware(struct wire_call *call)
{
    struct wire_hardware *out = call->body;

    *out = (struct wire_hardware){.header = out->header};
    FOR_EACH_GPU(gpu, call->engine) {
        out->holds_counters |= gpu->monitor.lanes[SOURCE_PM].phase != LANE_CLOSED;
        if (gpu->id < DCGM_MAX_NUM_DEVICES) {
            out->gpus |= 1U << gpu->id;
            TEXT_COPY(out->uuids[gpu->id], entity_uuid(&gpu->entity));
        }
    }
    return DCGM_ST_OK;
}

enum log_level wire_log_level(int64_t severity)
{
    if (severity >= DcgmLoggingSeverityDebug)
        return LEVEL_DEBUG;
    if (severity == DcgmLoggingSeverityInfo)
        return LEVEL_INFO;
    return severity == DcgmLoggingSeverityWarning ? LEVEL_WARN : LEVEL_ERROR;
}

int wire_handle_log_level(struct wire_call *call)
{
    int32_t severity = ((struct wire_log_level *)call->body)->severity;

    if (severity < DcgmLoggingSeverityNone || severity > DcgmLoggingSeverityVerbose)
        return DCGM_ST_BADPARAM;
    log_set_level(wire_log_level(severity));
    return DCGM_ST_OK;
}

/* Any other variable may hold a secret. */
int wire_handle_variable(struct wire_call *call)
{
    static const char name[] = "CUDA_VISIBLE_DEVICES";
    dcgmEnvVarInfo_v1 *info = &((struct wire_variable *)call->body)->info;
    const char *value = getenv(name);

    if (memcmp(info->envVarName, name, sizeof(name)) != 0)
        return DCGM_ST_BADPARAM;
    if (value == NULL)
        return DCGM_ST_NOT_CONFIGURED;
    if (strlen(value) >= sizeof(info->envVarValue))
        return DCGM_ST_INSUFFICIENT_SIZE;
    TEXT_COPY(info->envVarValue, value);
    return DCGM_ST_OK;
}

/* As `warpgauge release` and `resume`: whoever detaches the driver may leave, and another attach.
 */
int wire_handle_detach(struct wire_call *call)
{
    struct holds *holds = call->client->control->holds;
    struct gpu_set every = {.all = true};

    memset(every.has, true, sizeof(every.has));
    if (((struct wire_detach *)call->body)->detaches == 0) {
        holds_end_bare(holds, &every, call->client->name);
        return DCGM_ST_OK;
    }
    holds_add(holds, NULL, &every, HOLD_RELEASED, NEVER, call->client->name);
    return wire_wait(call, wire_await_holds, WIRE_READ_PATIENCE_NS);
}
