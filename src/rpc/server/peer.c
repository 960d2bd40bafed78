#include "rpc/server/peer.h"

#include <grp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

static bool has_supplementary_group(int fd, gid_t group)
{
    socklen_t size = 0;
    bool found = false;

    /* The first call only gives the size. */
    getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, NULL, &size);
    gid_t *groups = xcalloc(size / sizeof(gid_t) + 1, sizeof(gid_t));
    if (getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, groups, &size) == 0) {
        for (size_t i = 0; i < size / sizeof(gid_t); i++)
            found = found || groups[i] == group;
    }
    free(groups);
    return found;
}

struct peer peer_identify(int fd, gid_t control_group)
{
    struct ucred credentials;
    socklen_t size = sizeof(credentials);

    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &credentials, &size) != 0)
        return (struct peer){.uid = (uid_t)-1, .rank = RANK_GUEST};

    struct peer peer = {credentials.uid, credentials.pid, RANK_GUEST, ""};
    bool is_member = control_group != NO_GROUP && (credentials.gid == control_group ||
                                                   has_supplementary_group(fd, control_group));
    if (peer.uid == 0)
        peer.rank = RANK_ROOT;
    else if (peer.uid == geteuid() || is_member)
        peer.rank = RANK_OPERATOR;
    return peer;
}

struct peer_name peer_name(const struct peer *peer)
{
    struct peer_name name;

    if (peer->address[0] != '\0')
        TEXT_COPY(name.text, peer->address);
    else
        snprintf(name.text, sizeof(name.text), "uid %u, pid %d", peer->uid, peer->pid);
    return name;
}

bool unix_group_find(const char *name, gid_t *out)
{
    const struct group *group = getgrnam(name);
    int64_t number = 0;

    if (group == NULL && !parse_integer(name, 0, NO_GROUP - 1, &number))
        return false;
    *out = group != NULL ? group->gr_gid : (gid_t)number;
    return true;
}
