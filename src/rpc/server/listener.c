#include "rpc/server/listener.h"

#include "base/clock.h"
#include "base/socket.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    BACKLOG = 256,
    LOCK_ATTEMPTS = 20,
};

static const char taken[] = "another engine is listening there";

static void make_directory(const char *directory, mode_t mode)
{
    mode_t mask = umask(0);

    mkdir(directory, mode);
    umask(mask);
}

static bool choose_default(char path[SOCKET_PATH_SIZE], struct buffer *error)
{
    char directory[SOCKET_PATH_SIZE] = SOCKET_SYSTEM_DIRECTORY;
    struct stat status;

    make_directory(directory, 0755);
    if (faccessat(AT_FDCWD, directory, W_OK, AT_EACCESS) != 0) {
        socket_user_directory(directory);
        make_directory(directory, 0700);
        if (lstat(directory, &status) != 0 || !S_ISDIR(status.st_mode) ||
            status.st_uid != geteuid()) {
            buffer_printf(error, "neither %s nor %s is a folder of this user's",
                          SOCKET_SYSTEM_DIRECTORY, directory);
            return false;
        }
    }
    snprintf(path, SOCKET_PATH_SIZE, "%s/" SOCKET_FILE, directory);
    return true;
}

/* Keeps engines that start together apart. Any user can hold such a lock, so the wait is short. */
static int lock_directory(const char *directory)
{
    int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    for (int i = 0; fd >= 0 && i < LOCK_ATTEMPTS && flock(fd, LOCK_EX | LOCK_NB) != 0; i++)
        clock_sleep_ns(5 * MS);
    return fd;
}

/*
 * Removes a socket that nobody listens on, or the empty file with which go-dcgm reserves a name.
 * Returns what stands in the way, or NULL.
 */
static const char *clear_place(const struct sockaddr_un *address)
{
    struct stat status;

    if (lstat(address->sun_path, &status) != 0)
        return NULL;
    if (S_ISREG(status.st_mode) && status.st_size == 0 && status.st_uid == geteuid())
        return unlink(address->sun_path) == 0 ? NULL : strerror(errno);
    if (!S_ISSOCK(status.st_mode))
        return "it exists and is not a socket";
    int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (probe < 0)
        return strerror(errno);
    int failure =
        connect(probe, (const struct sockaddr *)address, sizeof(*address)) == 0 ? 0 : errno;
    close(probe);
    if (failure == 0 || failure == EAGAIN)
        return taken;
    if (failure != ECONNREFUSED)
        return strerror(failure);
    return unlink(address->sun_path) == 0 ? NULL : strerror(errno);
}

static const char *bind_and_listen(struct listener *listener, const struct sockaddr_un *address)
{
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

    if (fd < 0)
        return strerror(errno);
    /* Anyone may connect: rights come from the peer's credentials. Other threads share the mask. */
    fchmod(fd, 0666);
    mode_t mask = umask(0);
    bool bound = bind(fd, (const struct sockaddr *)address, sizeof(*address)) == 0;
    umask(mask);
    if (!bound || listen(fd, BACKLOG) != 0 || lstat(listener->path, &listener->file) != 0) {
        const char *cause = errno == EADDRINUSE ? taken : strerror(errno);
        close(fd);
        return cause;
    }
    listener->fd = fd;
    return NULL;
}

bool listener_open(struct listener *listener, const char *path, struct retry *retry,
                   struct buffer *error)
{
    char default_path[SOCKET_PATH_SIZE], directory[SOCKET_PATH_SIZE];
    struct sockaddr_un address;

    listener->fd = -1;
    listener->taken = false;
    listener->wanted = path;
    if (path == NULL && !choose_default(default_path, error))
        return false;
    if (!socket_address(path != NULL ? path : default_path, &address)) {
        buffer_printf(error, "its path must have 1 to %d bytes", SOCKET_PATH_SIZE - 1);
        return false;
    }
    TEXT_COPY(listener->path, address.sun_path);
    socket_directory_of(listener->path, directory);
    make_directory(directory, 0755);

    int lock = lock_directory(directory);
    const char *obstacle = clear_place(&address);
    if (obstacle == NULL && !retry_may_take(retry))
        obstacle = "another engine was listening there a moment ago";
    if (obstacle == NULL)
        obstacle = bind_and_listen(listener, &address);
    listener->taken = obstacle == taken;
    if (lock >= 0)
        close(lock);
    if (obstacle != NULL)
        buffer_printf(error, "%s: %s", listener->path, obstacle);
    return obstacle == NULL;
}

bool listener_is_at(const struct listener *listener, const char *path)
{
    char default_path[SOCKET_PATH_SIZE] = "";
    struct buffer ignored = {0};
    struct stat now;

    if (path == NULL)
        choose_default(default_path, &ignored);
    buffer_free(&ignored);
    return listener->fd >= 0 && stat(path != NULL ? path : default_path, &now) == 0 &&
           now.st_dev == listener->file.st_dev && now.st_ino == listener->file.st_ino;
}

bool listener_is_in_place(const struct listener *listener)
{
    return listener_is_at(listener, listener->path);
}

void listener_close(struct listener *listener)
{
    if (listener->fd < 0)
        return;
    if (listener_is_in_place(listener))
        unlink(listener->path);
    close(listener->fd);
    listener->fd = -1;
}
