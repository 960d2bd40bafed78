/* Whether one process descends from another. */
#pragma once

#include <stdint.h>

enum kinship {
    KIN_UNKNOWN, /* there is no such process here, or its parents cannot be seen */
    KIN_DESCENDANT,
    KIN_STRANGER
};

enum kinship process_kinship(int64_t pid, int64_t ancestor);
