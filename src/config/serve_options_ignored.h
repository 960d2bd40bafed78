/* The flags of dcgm-exporter that `serve` accepts and does not act on. */
#pragma once

#include "config/flags.h"

enum {
    IGNORED_FLAG_COUNT = 13
};

/* What was given. Starts zeroed. */
struct ignored_flags {
    struct {
        bool on;
        const char *text;
    } values[IGNORED_FLAG_COUNT];
};

/* Fills IGNORED_FLAG_COUNT rows that parse into *ignored. */
void ignored_flags_describe(struct ignored_flags *ignored, struct flag *rows);

/* A line for each flag that asks for something; dcgm-exporter's own defaults ask for nothing. */
void ignored_flags_warn(const struct ignored_flags *ignored, struct buffer *warnings);
