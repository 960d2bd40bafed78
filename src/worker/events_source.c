/* Xids from NVML. Collecting is waiting: it ends with an event or after XID_WAIT_MS. */
#include "worker/source.h"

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

static enum status collect(void *set, const struct request *request,
                           struct measurement *measurements, struct reply *reply)
{
    (void)request;
    (void)measurements;
    for (unsigned taken = 0; taken < REPLY_MAX_XIDS; taken++) {
        struct nvml_event event = {0};
        int result = NVML(nvmlEventSetWait_v2, (set, &event, taken == 0 ? XID_WAIT_MS : 0));
        if (result == NVML_TIMEOUT)
            break;
        if (result != NVML_OK)
            return nvml_check(result, &reply->why);
        if (event.type == NVML_EVENT_XID)
            reply->xids[reply->xid_count++] = (uint16_t)event.data;
    }
    return STATUS_OK;
}

const struct source_methods events_source = {open_lane, collect, close_lane};
