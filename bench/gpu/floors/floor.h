/* What the floor programs share. Any failure ends them, so that no floor is low by mistake. */
#pragma once

#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

_Noreturn static inline void fail(const char *what, int code)
{
    fprintf(stderr, "%s (%d)\n", what, code);
    exit(1);
}

static inline void *open_library(const char *name)
{
    void *library = dlopen(name, RTLD_LAZY);

    if (library == NULL)
        fail(dlerror(), 0);
    return library;
}

static inline void bind_symbol(void *library, const char *symbol, void *slot)
{
    void *address = dlsym(library, symbol);

    memcpy(slot, &address, sizeof(address));
}

static inline int64_t now_ms(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static inline void sleep_until_ms(int64_t at_ms)
{
    struct timespec at = {at_ms / 1000, at_ms % 1000 * 1000000};

    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &at, NULL);
}

static inline void say_ready(void)
{
    puts("ready");
    fflush(stdout);
}
