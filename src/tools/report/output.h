/* A file that an export goes to. A regular one appears whole, or stays as it was. */
#pragma once

#include "base/reason.h"

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>

#define OUTPUT_STANDARD "-"

struct output {
    FILE *stream;
    char target[PATH_MAX];
    char temporary[PATH_MAX + 16]; /* empty for a pipe or a device */
};

/* Whether two paths lead to one file, which need not exist yet. */
bool output_is_same(const char *first, const char *second);

/* Refuses to replace a capture, under whatever name. */
enum status output_open(struct output *output, const char *path, struct reason *why);

/* Closes it, and reports any write that failed. */
enum status output_finish(struct output *output, struct reason *why);
