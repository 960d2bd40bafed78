/* The vendor functions that the shim wraps, and one call of one of them. */
#pragma once

#include "base/util.h"
#include "sources/nvidia/abi/cuda_abi.h"
#include "sources/nvidia/abi/cupti_abi.h"
#include "sources/nvidia/abi/nvml_abi.h"

#define ALL_FUNCTIONS(X) NVML_FUNCTIONS(X) CUDA_FUNCTIONS(X) CUPTI_FUNCTIONS(X)

enum symbol {
#define X(symbol, ...) SYMBOL_##symbol,
    ALL_FUNCTIONS(X)
#undef X
    SYMBOL_COUNT
};

enum library {
    LIBRARY_NVML,
    LIBRARY_CUDA,
    LIBRARY_CUPTI,
    LIBRARY_COUNT
};

/*
 * Every wrapped function takes at most this many integers or pointers (the ABI test checks it).
 * Those travel in registers, so one signature serves them all.
 */
#define MAX_ARGUMENTS 6

/* Read an argument as the type that it has: the rest of its register is junk. */
union argument {
    void *pointer;
    uintptr_t word;
};

struct call {
    enum symbol symbol;
    union argument arguments[MAX_ARGUMENTS];
    const struct gpu *gpu; /* NULL if it is for none */
    bool names_gpu;        /* false if `gpu` is only the one that the thread last touched */
    int64_t session_ns;    /* when the sampling session that it belongs to began */
};

const char *symbol_name(enum symbol symbol);
enum library symbol_library(enum symbol symbol);

/* The position of an NVML or CUDA function's first parameter of this type, or -1. */
int symbol_parameter(enum symbol symbol, const char *type);

/* The call's first argument of this pointer type, or NULL. */
void *call_argument(const struct call *call, const char *type);

/* Calls the real function. One that the library lacks gives 999. */
int symbol_forward(enum symbol symbol, const union argument arguments[MAX_ARGUMENTS]);
#define REAL(symbol, ...) \
    symbol_forward(SYMBOL_##symbol, (const union argument[MAX_ARGUMENTS]){__VA_ARGS__})
