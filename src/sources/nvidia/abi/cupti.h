/* CUPTI, found and loaded at run time. */
#pragma once

#include "base/reason.h"
#include "sources/nvidia/abi/call.h"
#include "sources/nvidia/abi/cupti_abi.h"

/* When set, the only directory in which CUPTI is looked for. */
#define CUPTI_DIRECTORY_VARIABLE "WARPGAUGE_CUPTI_DIR"

/* Loads the newest CUPTI that a driver of this CUDA version runs; 0 accepts any. */
enum status cupti_load(int cuda_version, struct reason *why);
const char *cupti_path(void); /* of the loaded library */

/* cupti_call_cuptiPmSamplingStart(&block) and so on: these fill in the block's header. */
#define X(symbol, block, last) int cupti_call_##symbol(struct block *parameters);
CUPTI_FUNCTIONS(X)
#undef X

enum status cupti_check(int result, struct reason *why);

/* True on success; otherwise *why says what went wrong. */
#define CUPTI(symbol, parameters, why) \
    (cupti_check(cupti_call_##symbol(parameters), why) == STATUS_OK)
