/* A capture, with the summary of each of its GPUs. */
#pragma once

#include "tools/report/summary.h"

#include <stdio.h>

enum {
    REPORT_ALL_GPUS = -1
};

struct report_choices {
    int64_t gpu; /* its number as in nvidia-smi, or REPORT_ALL_GPUS */
    bool full_command;
};

struct capture_report {
    struct capture_reader *reader;
    const struct capture_trace *trace;
    struct summary *gpus[CAPTURE_MAX_GPUS];
    size_t gpu_count; /* at least 1 */
};

/* On failure *out is NULL. Damage part of the way through is no failure: see report_damage. */
enum status report_open(const char *path, const struct report_choices *choices,
                        struct capture_report **out, struct reason *why);
void report_close(struct capture_report *report); /* accepts NULL */

const struct reason *report_damage(const struct capture_report *report); /* or NULL */

/* Prints the summary that fits a screen. It prints its own errors, and then gives false. */
bool report_print_summary(const char *path, FILE *to);
