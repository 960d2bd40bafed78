/* The few valid names that are most like a wrong one. */
#pragma once

#include "base/util.h"

enum {
    CATALOG_NAME_SIZE = 256,
    MAX_SUGGESTIONS = 3
};

/* Starts zeroed. The best comes first. */
struct suggestions {
    struct {
        char name[CATALOG_NAME_SIZE];
        size_t cost;
    } best[MAX_SUGGESTIONS];
    size_t count;
};

void suggestions_offer(struct suggestions *suggestions, const char *wrong, const char *candidate);
