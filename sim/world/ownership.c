#include "world/ownership.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

static struct flock lock_of(const struct gpu *gpu)
{
    return (struct flock){
        .l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = WORLD_OFFSET + gpu->index, .l_len = 1};
}

int counters_claim(int world_fd, struct gpu *gpu)
{
    struct flock lock = lock_of(gpu);
    char path[32];

    /* Opened anew, so that two sessions of one process exclude each other too. */
    snprintf(path, sizeof(path), "/proc/self/fd/%d", world_fd);
    int claim = open(path, O_RDWR | O_CLOEXEC);
    if (claim < 0)
        return -1;
    if (fcntl(claim, F_OFD_SETLK, &lock) != 0) {
        int cause = errno;
        close(claim);
        errno = cause;
        return -1;
    }
    if (atomic_exchange(&gpu->last_owner, getpid()) != 0)
        gpu->unclean_exits++;
    gpu->sessions++;
    return claim;
}

void counters_release(struct gpu *gpu, int claim)
{
    gpu->last_owner = 0;
    close(claim);
}

bool counters_are_owned(int world_fd, const struct gpu *gpu)
{
    struct flock lock = lock_of(gpu);

    return fcntl(world_fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}
