/* Seconds for which the node has run, over all of its boots. No setting of the date moves them. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

/* Zeroed, it counts from this boot. */
struct node_clock {
    double earlier_boots_seconds;
};

double node_clock_seconds(const struct node_clock *clock);
json_t *node_clock_save(const struct node_clock *clock);

/* What an earlier boot ran after the last save is lost, so the clock can only be slow. */
struct node_clock node_clock_restore(const json_t *saved);

/* The monotonic clock and the GPUs' counters carry on for as long as this stays the same. */
const char *boot_id(void);
bool is_of_this_boot(const json_t *record); /* by its "boot_id" */
