/* NVML's event sets, and the injected Xids that arrive through them. */
#pragma once

#include "symbols.h"

const struct gpu *events_gpu(const struct nvml_event_set *set);

/* For any NVML call: the first before it is forwarded, the second once it has succeeded. */
void events_forget(const struct call *call);
void events_observe(const struct call *call);

/* Stands in for nvmlEventSetWait_v2. */
int events_wait(const struct call *call);
