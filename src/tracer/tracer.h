/* The life of the library in one process. */
#pragma once

#include "sources/nvidia/abi/nvtx.h"

#include <stdbool.h>

#define TRACER_ENTRY __attribute__((visibility("default")))

/* The CUDA driver calls the first when it starts, and NVTX the second. They give 1 on success. */
TRACER_ENTRY int InitializeInjection(void);
TRACER_ENTRY int InitializeInjectionNvtx2(nvtx_get_exports *get_exports);

/* Before each range. From the first on, launches are followed too. False if nobody listens. */
bool tracer_begin_ranges(void);
