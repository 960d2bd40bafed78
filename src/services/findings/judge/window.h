/* The last half minute of a GPU or MIG instance, summed up. Zeroed, it is empty. */
#pragma once

#include "model/history_columns.h"

enum {
    WINDOW_SECONDS = 30,
    LEAST_SECONDS = 20, /* of readings, for any statement about a window */
};

/* What NVML says holds the clocks down. */
enum brake {
    BRAKE_HEAT,
    BRAKE_POWER_SUPPLY,
    BRAKE_HARDWARE,
    BRAKE_POWER_CAP,
    BRAKE_IDLE,
    BRAKE_COUNT
};

struct window {
    struct window_column {
        unsigned seconds;
        double sum, min, max;
    } all[HISTORY_COLUMNS], busy[HISTORY_COLUMNS];
    unsigned braked_seconds[BRAKE_COUNT]; /* of the busy ones */
};

/* One second's readings. NAN is a missing one. */
void window_add(struct window *window, const double values[HISTORY_COLUMNS]);

/* These give NAN with too few readings, so that every comparison with them is false. */
double column_mean(const struct window_column *column);
double column_max(const struct window_column *column);
double column_spread(const struct window_column *column);
double window_braked_share(const struct window *window, enum brake brake);
