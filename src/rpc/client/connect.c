/* Finding an engine, and connecting to it. libdcgm.so.4 links this file, so it must use no JSON. */
#include "base/socket.h"
#include "base/text.h"
#include "rpc/client/client.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#define CONNECT_TIMEOUT_NS (5 * SECOND)

void client_fail(struct client *client, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(client->error, sizeof(client->error), format, arguments);
    va_end(arguments);
    text_make_printable(client->error);
}

void client_close(struct client *client)
{
    if (client->fd >= 0)
        close(client->fd);
    client->fd = -1;
    buffer_free(&client->output);
    buffer_free(&client->input);
}

/* Whether any user could have put a socket there, as in /tmp. */
static bool is_shared_place(const char *path)
{
    const mode_t shared = S_ISVTX | S_IWOTH;
    char directory[SOCKET_PATH_SIZE];
    struct stat status;

    socket_directory_of(path, directory);
    return stat(directory, &status) == 0 && (status.st_mode & shared) == shared;
}

static bool is_served_by_us_or_root(int fd)
{
    struct ucred peer;
    socklen_t size = sizeof(peer);

    return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
           (peer.uid == 0 || peer.uid == geteuid());
}

/* Returns 0 or an errno value. */
static int open_socket(struct client *client, const struct sockaddr_un *address)
{
    struct timeval timeout = clock_timeval(CONNECT_TIMEOUT_NS);

    client->fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | client->socket_flags, 0);
    if (client->fd < 0 ||
        setsockopt(client->fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout)) != 0)
        return errno;
    while (connect(client->fd, (const struct sockaddr *)address, sizeof(*address)) != 0) {
        if (errno != EINTR)
            return errno;
    }
    return 0;
}

static enum client_outcome connect_to(struct client *client, const char *path, bool must_be_ours)
{
    struct sockaddr_un address;

    if (!socket_address(path, &address)) {
        client_fail(client, "a socket's path must have 1 to %d bytes", SOCKET_PATH_SIZE - 1);
        return CLIENT_FAILED;
    }
    int failure = open_socket(client, &address);
    bool absent = failure == ENOENT || failure == ENOTDIR || failure == ECONNREFUSED;
    client->busy = failure == EAGAIN || failure == EMFILE || failure == ENFILE || failure == ENOMEM;
    if (absent)
        client_fail(client, "no engine is running at %s", path);
    else if (failure != 0)
        client_fail(client, "cannot connect to %s: %s", path, strerror(failure));
    else if ((must_be_ours || is_shared_place(path)) && !is_served_by_us_or_root(client->fd))
        client_fail(client,
                    "%s is in a shared place and belongs to another user, so it is not trusted",
                    path);
    else
        return CLIENT_CONNECTED;
    client_close(client);
    return absent ? CLIENT_NO_ENGINE : CLIENT_FAILED;
}

static enum client_outcome connect_to_default(struct client *client)
{
    const char *system_path = SOCKET_SYSTEM_DIRECTORY "/" SOCKET_FILE;
    char directory[SOCKET_PATH_SIZE], user_path[SOCKET_PATH_SIZE];
    enum client_outcome outcome = connect_to(client, system_path, false);

    if (outcome != CLIENT_NO_ENGINE)
        return outcome;
    socket_user_directory(directory);
    snprintf(user_path, sizeof(user_path), "%s/" SOCKET_FILE, directory);
    outcome = connect_to(client, user_path, true);
    if (outcome == CLIENT_NO_ENGINE)
        client_fail(client, "no engine is running at %s or %s", system_path, user_path);
    return outcome;
}

static enum client_outcome connect_with(struct client *client, const char *path, int socket_flags)
{
    const char *variable = secure_getenv(SOCKET_VARIABLE);

    *client = (struct client){.fd = -1, .socket_flags = socket_flags};
    if (path == NULL && variable != NULL && variable[0] != '\0')
        path = variable;
    if (path == NULL)
        return connect_to_default(client);
    if (strcmp(path, SOCKET_NONE) != 0)
        return connect_to(client, path, false);
    client_fail(client, "the control socket is set to \"" SOCKET_NONE "\"");
    return CLIENT_NO_ENGINE;
}

enum client_outcome client_connect(struct client *client, const char *path)
{
    return connect_with(client, path, 0);
}

enum client_outcome client_connect_at_once(struct client *client, const char *path)
{
    return connect_with(client, path, SOCK_NONBLOCK);
}
