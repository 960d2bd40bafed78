/* Who is at the other end of a connection, as the kernel tells it. */
#pragma once

#include "base/util.h"

#include <sys/types.h>

#define NO_GROUP ((gid_t)-1)

enum rank {
    RANK_GUEST,    /* may only read */
    RANK_OPERATOR, /* the engine's user, or a member of the control group */
    RANK_ROOT,
};

struct peer {
    uid_t uid;
    pid_t pid;
    enum rank rank;
};

/* A peer whose credentials cannot be read is a guest. */
struct peer peer_identify(int fd, gid_t control_group);

/* By name or number. */
bool unix_group_find(const char *name, gid_t *out);
