#include "base/socket.h"

#include "base/util.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

union control {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(MESSAGE_MAX_FDS * sizeof(int))];
};

bool message_send(int socket, const void *message, size_t size, const int *fds, size_t fd_count)
{
    union control control = {.bytes = {0}};
    struct iovec part = {(void *)message, size};
    struct msghdr header = {.msg_iov = &part, .msg_iovlen = 1};

    if (fd_count > 0) {
        header.msg_control = &control;
        header.msg_controllen = CMSG_SPACE(fd_count * sizeof(int));
        control.header.cmsg_level = SOL_SOCKET;
        control.header.cmsg_type = SCM_RIGHTS;
        control.header.cmsg_len = CMSG_LEN(fd_count * sizeof(int));
        memcpy(CMSG_DATA(&control.header), fds, fd_count * sizeof(int));
    }
    return sendmsg(socket, &header, MSG_NOSIGNAL) == (ssize_t)size;
}

ssize_t message_receive(int socket, void *message, size_t size, int fds[MESSAGE_MAX_FDS])
{
    union control control = {.bytes = {0}};
    struct iovec part = {message, size};
    struct msghdr header = {.msg_iov = &part,
                            .msg_iovlen = 1,
                            .msg_control = &control,
                            .msg_controllen = sizeof(control)};
    ssize_t got = recvmsg(socket, &header, MSG_CMSG_CLOEXEC);

    for (size_t i = 0; i < MESSAGE_MAX_FDS; i++)
        fds[i] = -1;
    if (got >= 0 && header.msg_controllen > 0 && control.header.cmsg_type == SCM_RIGHTS)
        memcpy(fds, CMSG_DATA(&control.header), control.header.cmsg_len - CMSG_LEN(0));
    return got;
}

bool socket_address(const char *path, struct sockaddr_un *out)
{
    *out = (struct sockaddr_un){.sun_family = AF_UNIX};
    TEXT_COPY(out->sun_path, path);
    return path[0] != '\0' && strlen(path) < sizeof(out->sun_path);
}

int unix_connect(const char *path)
{
    struct sockaddr_un address;

    if (!socket_address(path, &address)) {
        errno = path[0] != '\0' ? ENAMETOOLONG : ECONNREFUSED;
        return -1;
    }
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof(address)) == 0)
        return fd;
    int error = errno;
    close(fd);
    errno = error;
    return -1;
}
