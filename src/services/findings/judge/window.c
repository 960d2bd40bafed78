#include "services/findings/judge/window.h"

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

#define BUSY_PERCENT 30

static void add(struct window_column *column, double value)
{
    if (isnan(value))
        return;
    if (column->seconds == 0 || value < column->min)
        column->min = value;
    if (column->seconds == 0 || value > column->max)
        column->max = value;
    column->sum += value;
    column->seconds++;
}

void window_add(struct window *window, const double values[HISTORY_COLUMNS])
{
    static const uint32_t bits[BRAKE_COUNT] = {[BRAKE_HEAT] = EVENTS_HEAT,
                                               [BRAKE_POWER_SUPPLY] = EVENTS_POWER_BRAKE,
                                               [BRAKE_HARDWARE] = EVENTS_HARDWARE_SLOWDOWN,
                                               [BRAKE_POWER_CAP] = EVENTS_POWER_LIMIT,
                                               [BRAKE_IDLE] = 0x1};
    bool is_busy = values[COLUMN_UTILIZATION] >= BUSY_PERCENT;
    double events = values[COLUMN_CLOCK_EVENTS];

    for (int column = 0; column < HISTORY_COLUMNS; column++) {
        add(&window->all[column], values[column]);
        if (is_busy)
            add(&window->busy[column], values[column]);
    }
    for (int brake = 0; brake < BRAKE_COUNT && is_busy && events > 0 && events <= UINT32_MAX;
         brake++)
        window->braked_seconds[brake] += ((uint32_t)events & bits[brake]) != 0;
}

double column_mean(const struct window_column *column)
{
    return column->seconds >= LEAST_SECONDS ? column->sum / column->seconds : NAN;
}

double column_max(const struct window_column *column)
{
    return column->seconds >= LEAST_SECONDS ? column->max : NAN;
}

double column_spread(const struct window_column *column)
{
    return column_max(column) - column->min;
}

double window_braked_share(const struct window *window, enum brake brake)
{
    unsigned seconds = window->busy[COLUMN_CLOCK_EVENTS].seconds;

    return seconds >= LEAST_SECONDS ? (double)window->braked_seconds[brake] / seconds : NAN;
}
