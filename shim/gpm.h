/* GPM samples: whose they are, when they were taken, and what faults do to their metrics. */
#pragma once

#include "symbols.h"

const struct gpu *gpm_gpu(const struct call *call);

/* When the call's samples were allocated; for a call with none, when the process began. */
int64_t gpm_session_ns(const struct call *call);

/* For any NVML call: the first before it is forwarded, the second once it has succeeded. */
void gpm_forget(const struct call *call);
void gpm_observe(const struct call *call);
