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
    char address[48]; /* empty unless it came through DCGM's port; then the uid stands for it */
};

static inline bool peer_is_remote_guest(const struct peer *peer)
{
    return peer->rank == RANK_GUEST && peer->address[0] != '\0';
}

/* For the journal and the log: "uid 1000, pid 7", or its address. */
struct peer_name {
    char text[64];
};
struct peer_name peer_name(const struct peer *peer);

/* A peer whose credentials cannot be read is a guest. */
struct peer peer_identify(int fd, gid_t control_group);

/* By name or number. */
bool unix_group_find(const char *name, gid_t *out);
