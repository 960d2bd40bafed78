/* top on a terminal. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

struct top_source {
    /* A status document for the caller to own; or NULL, with *error set. */
    json_t *(*fetch)(void *context, const char **error);
    void *context;
    int64_t interval_ns;
};

/* Runs until the user ends it. False, at once, if the terminal will not do. */
bool top_run_screen(const struct top_source *source);
