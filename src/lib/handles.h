/* Handles are numbers that are looked up, so a stale or made-up one is only an error. */
#pragma once

#include "lib/guard.h"

struct handle_kind {
    const char *name;
    void (*release)(void *object);
};

/* Takes over the object, even on failure, and stores its handle in call->out. */
warpgauge_result handle_issue(const struct handle_kind *kind, void *object,
                              const struct library_call *call);

/* The object of call->handle; or NULL, with the error text set. */
void *handle_object(const struct handle_kind *kind, const struct library_call *call);
