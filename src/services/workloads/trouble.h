/* Logging a failure when it begins, changes and ends, rather than at every attempt. */
#pragma once

#include "base/buffer.h"

/* Starts zeroed. */
struct logged_trouble {
    char cause[640];
};

/* An empty error means that the attempt went well. */
void trouble_note(struct logged_trouble *trouble, const char *subject, const struct buffer *error);
