/* CUPTI, found and loaded at run time. */
#pragma once

#include "base/reason.h"
#include "sources/nvidia/abi/call.h"
#include "sources/nvidia/abi/cupti_trace_abi.h"

/* When set, the only directory in which CUPTI is looked for. */
#define CUPTI_DIRECTORY_VARIABLE "WARPGAUGE_CUPTI_DIR"

/* Loads the newest CUPTI that a driver of this CUDA version runs; 0 accepts any. */
enum status cupti_load(int cuda_version, struct reason *why);
void cupti_bind(void *library); /* uses one that is open already */
const char *cupti_path(void);   /* of the loaded library */

/* cupti_call_cuptiPmSamplingStart(&block) and so on: these fill in the block's header. */
#define X(symbol, block, last) int cupti_call_##symbol(struct block *parameters);
CUPTI_FUNCTIONS(X)
CUPTI_RANGE_FUNCTIONS(X)
#undef X

struct cupti_trace_table {
#define X(symbol, ...) int (*symbol)(__VA_ARGS__);
    CUPTI_TRACE_FUNCTIONS(X)
#undef X
};
extern struct cupti_trace_table cupti_trace;

/* CUPTI_TRACE(cuptiActivityEnable, (kind)). A missing symbol is a result too. */
#define CUPTI_TRACE(symbol, arguments)                                                         \
    (call_enter(#symbol), call_leave(cupti_trace.symbol != NULL ? cupti_trace.symbol arguments \
                                                                : CUPTI_API_NOT_IMPLEMENTED))

enum status cupti_check(int result, struct reason *why);

/* True on success; otherwise *why says what went wrong. */
#define CUPTI(symbol, parameters, why) \
    (cupti_check(cupti_call_##symbol(parameters), why) == STATUS_OK)
