#include "symbols.h"

#include "intercept.h"
#include "match.h"
#include "sources/nvidia/abi/library.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CALLS_VARIABLE "WARPGAUGE_INJECT_CALLS"

typedef int vendor_function(void *, void *, void *, void *, void *, void *);

static vendor_function *_Atomic real_functions[SYMBOL_COUNT];

static void record_first_use(enum symbol symbol)
{
    static atomic_bool used[SYMBOL_COUNT];

    if (atomic_exchange(&used[symbol], true))
        return;
    const char *path = secure_getenv(CALLS_VARIABLE);
    int fd = path != NULL ? open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600) : -1;
    if (fd >= 0) {
        dprintf(fd, "%s\n", symbol_name(symbol));
        close(fd);
    }
}

#define X(name, ...)                                                                               \
    static int wrapped_##name(void *a, void *b, void *c, void *d, void *e, void *f)                \
    {                                                                                              \
        struct call call = {.symbol = SYMBOL_##name, .arguments = {{a}, {b}, {c}, {d}, {e}, {f}}}; \
        record_first_use(call.symbol);                                                             \
        return intercept(&call);                                                                   \
    }
ALL_FUNCTIONS(X)
#undef X

static const struct {
    const char *name;
    const char *parameters;
    vendor_function *wrapped;
} symbols[SYMBOL_COUNT] = {
#define X(name, ...) {#name, #__VA_ARGS__, wrapped_##name},
    ALL_FUNCTIONS(X)
#undef X
};

const char *symbol_name(enum symbol symbol)
{
    return symbols[symbol].name;
}

enum library symbol_library(enum symbol symbol)
{
    if (strncmp(symbol_name(symbol), "nvml", 4) == 0)
        return LIBRARY_NVML;
    return strncmp(symbol_name(symbol), "cupti", 5) == 0 ? LIBRARY_CUPTI : LIBRARY_CUDA;
}

int symbol_parameter(enum symbol symbol, const char *type)
{
    const char *at = symbols[symbol].parameters;

    for (int position = 0; *at != '\0'; position++) {
        size_t length = strcspn(at, ",");
        if (length == strlen(type) && strncmp(at, type, length) == 0)
            return position;
        at += length + strspn(at + length, ", ");
    }
    return -1;
}

void *call_argument(const struct call *call, const char *type)
{
    int position = symbol_parameter(call->symbol, type);

    return position >= 0 ? call->arguments[position].pointer : NULL;
}

int symbol_forward(enum symbol symbol, const union argument arguments[MAX_ARGUMENTS])
{
    vendor_function *real = real_functions[symbol];

    if (real == NULL)
        return NVML_UNKNOWN;
    return real(arguments[0].pointer, arguments[1].pointer, arguments[2].pointer,
                arguments[3].pointer, arguments[4].pointer, arguments[5].pointer);
}

__attribute__((visibility("default"))) shim_entry warpgauge_inject_wrap;

void *warpgauge_inject_wrap(const char *symbol, void *real)
{
    match_start();
    for (size_t i = 0; real != NULL && i < SYMBOL_COUNT; i++) {
        if (strcmp(symbol, symbols[i].name) == 0) {
            vendor_function *function;
            void *wrapped;

            memcpy(&function, &real, sizeof(function));
            real_functions[i] = function;
            memcpy(&wrapped, &symbols[i].wrapped, sizeof(wrapped));
            return wrapped;
        }
    }
    return real;
}
