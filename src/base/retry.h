/* When to try again for something that could not be had, such as a file or a socket's place. */
#pragma once

#include "base/util.h"

/* Zeroed while there is no trouble. */
struct retry {
    int64_t since_ns; /* of the first failure */
    bool has_rival;   /* another process has held it for longer than it takes to stop */
};

/* `taken` if another process has it. */
void retry_note_failure(struct retry *retry, bool taken, int64_t now_ns);

/* Short at first, and a few seconds at most. */
int64_t retry_delay_ns(const struct retry *retry, int64_t now_ns);

/*
 * Call it on finding the thing free. A rival that has just gone may be restarting, and must find
 * its place again, so then the answer is false until the next try.
 */
bool retry_may_take(struct retry *retry);
