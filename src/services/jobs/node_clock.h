/* Seconds for which the node has run, over all of its boots. No setting of the date moves them. */
#pragma once

#include "services/jobs/saved.h"

/* Zeroed, it counts from this boot. */
struct node_clock {
    double earlier_boots_seconds;
};

double node_clock_seconds(const struct node_clock *clock);
struct saved_clock node_clock_save(const struct node_clock *clock);

/* What an earlier boot ran after the last save is lost, so the clock can only be slow. */
struct node_clock node_clock_restore(const struct saved_clock *saved); /* accepts NULL */

/* The monotonic clock and the GPUs' counters carry on for as long as this stays the same. */
const char *boot_id(void);
bool is_this_boot(const char *id);
