/* Event sets. A healthy GPU raises nothing; Xids come from fault injection. */
#include "base/clock.h"
#include "nvml/entry.h"

#include <stdlib.h>

struct nvml_event_set {
    char unused;
};

int nvmlEventSetCreate(struct nvml_event_set **set)
{
    ENTER(set);
    *set = xcalloc(1, sizeof(**set));
    return NVML_OK;
}

int nvmlEventSetFree(struct nvml_event_set *set)
{
    ENTER(set);
    free(set);
    return NVML_OK;
}

int nvmlDeviceRegisterEvents(struct nvml_device *device, uint64_t types, struct nvml_event_set *set)
{
    (void)types;
    ENTER_DEVICE(device, set);
    return NVML_OK;
}

int nvmlEventSetWait_v2(struct nvml_event_set *set, struct nvml_event *event, unsigned timeout_ms)
{
    ENTER(set && event);
    clock_sleep_ns(timeout_ms * MS);
    return NVML_TIMEOUT;
}
