/* The stretches of a long run of which the page holds every sample, or every launch. */
#pragma once

#include "analysis/analysis.h"

enum {
    EXCERPT_PARTS = 16
};

struct excerpt {
    int64_t starts_ns[EXCERPT_PARTS];
    size_t start_count, begun;
    int64_t share, left; /* of items, for one part */
    struct time_span kept[EXCERPT_PARTS];
    size_t kept_count;
    bool open; /* the last of `kept` has not ended */
};

/* It keeps all `count` items if they are at most `most`, and otherwise about that many. */
void excerpt_init(struct excerpt *excerpt, const struct run_analysis *analysis, int64_t count,
                  int64_t most);

/* Items come in order of their starts. */
bool excerpt_keeps(struct excerpt *excerpt, int64_t start_ns);
