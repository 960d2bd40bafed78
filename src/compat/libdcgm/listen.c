/*
 * dcgmEngineRun. The socket is made here, with the caller's rights and in its network, and passed
 * to the engine, which serves it until the embedded session ends.
 */
#include "http/listen.h"
#include "base/socket.h"
#include "compat/libdcgm/embedded.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

static int listen_on_port(const char *host, uint16_t port)
{
    struct buffer address = {0}, bound = {0}, error = {0};
    bool is_bare_v6 = host[0] != '[' && strchr(host, ':') != NULL;

    buffer_printf(&address, is_bare_v6 ? "[%s]:%u" : "%s:%u",
                  strcasecmp(host, "ALL") == 0 ? "" : host, port);
    int fd = http_listen(address.data, &bound, &error);
    if (fd < 0)
        fprintf(stderr, "libdcgm: %s\n", error.data);
    buffer_free(&address);
    buffer_free(&bound);
    buffer_free(&error);
    return fd;
}

/* A socket that nobody listens on, or the empty file with which a caller has reserved the name. */
static bool is_left_over(const char *path)
{
    struct stat status;

    if (lstat(path, &status) != 0)
        return false;
    if (!S_ISSOCK(status.st_mode))
        return S_ISREG(status.st_mode) && status.st_size == 0;
    int fd = unix_connect(path);
    if (fd >= 0)
        close(fd);
    return fd < 0 && errno == ECONNREFUSED;
}

static int listen_on_path(const struct sockaddr_un *address)
{
    if (is_left_over(address->sun_path))
        unlink(address->sun_path);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd >= 0 && bind(fd, (const struct sockaddr *)address, sizeof(*address)) == 0 &&
        listen(fd, SOMAXCONN) == 0)
        return fd;
    fprintf(stderr, "libdcgm: cannot listen on %s: %s\n", address->sun_path, strerror(errno));
    if (fd >= 0)
        close(fd);
    return -1;
}

dcgmReturn_t dcgmEngineRun(uint16_t portNumber, const char *socketPath, uint32_t connectionType)
{
    bool is_tcp = connectionType == DcgmConnectionTypeTcp;
    struct sockaddr_un address;
    struct dcgm_session *session;

    if (connectionType == DcgmConnectionTypeVsock)
        return DCGM_ST_NOT_SUPPORTED;
    if (socketPath == NULL || connectionType > DcgmConnectionTypeVsock ||
        (!is_tcp && !socket_address(socketPath, &address)))
        return DCGM_ST_BADPARAM;
    dcgmReturn_t result = session_acquire(DCGM_EMBEDDED_HANDLE, &session);
    if (result != DCGM_ST_OK)
        return result;
    int fd = is_tcp ? listen_on_port(socketPath, portNumber) : listen_on_path(&address);
    result = fd < 0 ? DCGM_ST_INIT_ERROR : embedded_listen(session, fd);
    session_release(session);
    return result;
}
