/* Xids from NVML. Collecting is waiting: it ends with an event or after XID_WAIT_MS. */
#include "sources/nvidia/common/source.h"

static void close_lane(void *set)
{
    NVML(nvmlEventSetFree, (set));
}

static void *open_lane(const struct request *request, struct reply *reply)
{
    struct nvml_device *device = nvml_find_device(&request->gpu, &reply->why);
    struct nvml_event_set *set = NULL;

    if (device == NULL || nvml_check(NVML(nvmlEventSetCreate, (&set)), &reply->why) != STATUS_OK)
        return NULL;
    int result = NVML(nvmlDeviceRegisterEvents, (device, NVML_EVENT_XID, set));
    if (nvml_check(result, &reply->why) == STATUS_OK)
        return set;
    close_lane(set);
    return NULL;
}

static int take_event(struct nvml_event_set *set, unsigned wait_ms, struct reply *reply)
{
    struct nvml_event event = {0};

    call_mark_waiting(wait_ms > 0);
    int result = NVML(nvmlEventSetWait_v2, (set, &event, wait_ms));
    call_mark_waiting(false);
    if (result == NVML_OK && event.type == NVML_EVENT_XID)
        reply->xids[reply->xid_count++] = (struct reported_xid){
            (uint16_t)event.data, (uint16_t)min_i64(event.gpu_instance, UINT16_MAX)};
    return result;
}

static enum status collect(void *set, const struct request *request,
                           struct measurement *measurements, struct reply *reply)
{
    (void)measurements;
    /* A hang in a long wait looks like any other wait. In this call it can be pinned on its GPU. */
    int result = request->driver_is_slow ? NVML_TIMEOUT : take_event(set, 0, reply);
    if (result == NVML_TIMEOUT)
        result = take_event(set, request->driver_is_slow ? SLOW_XID_WAIT_MS : XID_WAIT_MS, reply);
    for (unsigned taken = 1; taken < REPLY_MAX_XIDS && result == NVML_OK; taken++)
        result = take_event(set, 0, reply);
    return result == NVML_TIMEOUT ? STATUS_OK : nvml_check(result, &reply->why);
}

const struct source_methods events_source = {open_lane, collect, close_lane};
