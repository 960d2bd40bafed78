/* The groups of fields to which a configuration file gives an interval or a window of their own. */
#pragma once

#include "base/arena.h"
#include "config/counters_file.h"

struct field_override {
    const char *place;               /* "file:line: key" */
    ARRAY_OF(const char *) patterns; /* each a name, a wildcard or a /regular expression/ */
    int64_t interval_ns;             /* 0 if it sets a window */
};

struct field_overrides {
    ARRAY_OF(struct field_override) list;
    bool fit_the_list; /* one that does not fit the counters is a mistake, and not just a warning */
};

bool field_pattern_check(const char *pattern, struct buffer *problem);
bool field_override_matches(const struct field_override *override, const struct field *field);

/* Sets the rows' intervals. Each of the two buffers gets whole lines. */
bool field_overrides_apply(const struct field_overrides *overrides, struct counters *counters,
                           struct buffer *warnings, struct buffer *errors);
