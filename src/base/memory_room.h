/* How much memory this process may use, by the machine and by its cgroups of either version. */
#pragma once

#include <stddef.h>

/* Each is SIZE_MAX if nothing says. */
struct memory_room {
    size_t limit_bytes;     /* the tightest limit of our cgroup and its parents */
    size_t available_bytes; /* what those and the machine can still give */
};

/* `root` is the folder that holds proc and sys. */
struct memory_room memory_room_read(const char *root);
