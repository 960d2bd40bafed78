/* The program's NVTX ranges. */
#pragma once

#include "sources/nvidia/abi/nvtx.h"

#include <stdbool.h>

/* Points one copy of NVTX at us. Every library that uses NVTX has its own. */
bool nvtx_attach(nvtx_get_exports *get_exports);

/* The innermost range of this thread, or else of the main thread; or 0. */
uint32_t nvtx_current_range(void);

/* For pthread_atfork. The child forgets the ranges that its parent had open. */
void nvtx_before_fork(void);
void nvtx_after_fork(bool is_child);
