/* The file that a capture is written to, and when it takes the place of an older one. */
#pragma once

#include "base/reason.h"

#include <limits.h>
#include <sys/types.h>

struct destination {
    char target[PATH_MAX];
    char path[PATH_MAX]; /* where the capture is now: the target, or a draft beside an old file */
};

/* Makes an empty file with at most `mode`. It fails if the target exists, unless `replace`. */
enum status destination_create(struct destination *out, const char *target, bool replace,
                               mode_t mode, struct reason *why);

bool destination_is_draft(const struct destination *destination);

/* Puts a draft on the disk, and then in the old file's place. */
enum status destination_replace_old(struct destination *destination, struct reason *why);
