/* --exact: range profiling of the kernels or ranges that the plan chooses. */
#pragma once

#include "base/buffer.h"
#include "sources/nvidia/abi/cupti.h"

/* Until this has succeeded, the others do nothing. */
enum status exact_start(void *cupti, struct reason *why);
void exact_stop(void);
void exact_forget(void); /* in the child of a fork */

/* It takes over the metrics, each of which ends in a NUL. */
void exact_add_device(struct cuda_context *context, uint32_t device, struct buffer *metrics);

void exact_driver_call(const struct cupti_driver_call *call);
void exact_enter_range(const char *text, uint32_t name);
void exact_leave_range(uint32_t name);
