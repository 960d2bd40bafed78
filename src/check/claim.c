/* How two checks keep off one GPU. Both kinds of claim end with their process. */
#include "check/internal.h"

#include <errno.h>
#include <fcntl.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#define LOCK_FOLDER "/run/warpgauge-check"

/* A name in the abstract namespace needs no folder that every user can write. Nothing listens. */
static bool take_name(const char *world, const char *uuid, int *fd)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1, "warpgauge-check/%.40s/%.48s",
             world != NULL ? world : "", uuid);
    size_t size = offsetof(struct sockaddr_un, sun_path) + 1 + strlen(address.sun_path + 1);
    *fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    return *fd < 0 || bind(*fd, (const struct sockaddr *)&address, (socklen_t)size) == 0 ||
           errno != EADDRINUSE;
}

/* Whoever can open a file can lock it, so a folder that others could enter is not used. */
static bool take_file(struct checking *check, const char *uuid, int *fd)
{
    const char *world = check->setting->world;
    const char *path = arena_printf(&check->arena, "%s" LOCK_FOLDER, check->setting->host_root);
    struct stat status;

    mkdir(path, 0700);
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder < 0)
        return true;
    if (fstat(folder, &status) == 0 && status.st_uid == 0 && (status.st_mode & 077) == 0)
        *fd = openat(folder, arena_printf(&check->arena, "%s%s", world != NULL ? world : "", uuid),
                     O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    close(folder);
    return *fd < 0 || flock(*fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

/* Anybody can take a name, so root takes it only to keep the checks of other users off. */
bool claim_take(struct checking *check, const char *uuid, struct gpu_claim *claim)
{
    bool is_root = geteuid() == 0 && check->setting->host_root != NULL;

    if (is_root && !take_file(check, uuid, &claim->file))
        return false;
    return take_name(check->setting->world, uuid, &claim->name) || is_root;
}

void claim_release(struct gpu_claim *claim)
{
    if (claim->name >= 0)
        close(claim->name);
    if (claim->file >= 0)
        close(claim->file);
    *claim = NO_CLAIM;
}
