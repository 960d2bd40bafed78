/* The faults that make a call fail, hang or crash. */
#pragma once

#include "symbols.h"

/* Blocks while a hung call holds the lock of this call's library. */
void failures_wait_for_lock(const struct call *call);

/* Hangs or crashes if a fault says so. Returns the code to fail the call with, or 0. */
int failures_inject(const struct call *call);

/* The code that a missing driver or a lost GPU gives this call, or 0. */
int failures_of_hardware(const struct call *call);

/* For an NVML or CUDA call that the real library has accepted: the code to return. */
int failures_after_success(const struct call *call);
