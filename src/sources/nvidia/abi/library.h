/* Opening vendor libraries and filling function tables from them. */
#pragma once

#include "base/reason.h"

/* When set, names the fault-injection shim, through which every function is then passed. */
#define SHIM_VARIABLE "WARPGAUGE_INJECT_SHIM"

/* The shim exports this: given a symbol's name and address, it returns what to call instead. */
#define SHIM_ENTRY "warpgauge_inject_wrap"
typedef void *shim_entry(const char *symbol, void *real);

/* NULL, with `cause` and the loader's words in *why, if it cannot be opened. Never closed. */
void *library_open(const char *name, enum cause cause, struct reason *why);

/* Stores the symbol's address, or NULL, in the function pointer at `slot`. */
void library_bind(void *library, const char *symbol, void *slot);

struct result_meaning {
    int code;
    const char *name;
    enum status status;
    enum layer layer;
    const char *hint; /* where the name leaves a person guessing; or NULL */
};

/* Explains a code that this thread's last vendor call returned. */
enum status library_explain(const struct result_meaning *meanings, size_t count, int code,
                            struct reason *why);
