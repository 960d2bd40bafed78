#include "rpc/client/client.h"

#include "base/text.h"
#include "rpc/client/reply.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdarg.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#define CONNECT_TIMEOUT_NS (5 * SECOND)
#define LEAVING_NS (5 * SECOND)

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

static bool wait_for(struct client *client, short events, int64_t deadline_ns)
{
    for (int64_t left_ns; (left_ns = deadline_ns - clock_now_ns()) > 0;) {
        struct pollfd wanted = {.fd = client->fd, .events = events};
        if (poll(&wanted, 1, (int)min_i64(left_ns / MS + 1, INT_MAX)) > 0)
            return true;
    }
    client_fail(client, "the engine did not answer in time");
    return false;
}

/* An engine that has hung up may have said why, so only a time-out counts as failure here. */
static bool send_text(struct client *client, const char *text, int64_t deadline_ns)
{
    for (size_t left = strlen(text); left > 0;) {
        ssize_t sent = send(client->fd, text, left, MSG_DONTWAIT | MSG_NOSIGNAL);
        if (sent >= 0) {
            text += sent;
            left -= (size_t)sent;
        } else if (errno != EAGAIN && errno != EINTR) {
            break;
        } else if (!wait_for(client, POLLOUT, deadline_ns)) {
            return false;
        }
    }
    return true;
}

struct reply_reader {
    struct client *client;
    int64_t deadline_ns;
    struct reply_size size;
    bool whole, failed;
};

/* Feeds the parser one line, and leaves what follows it in the socket. */
static size_t read_some(void *into, size_t size, void *context)
{
    struct reply_reader *reader = context;
    struct client *client = reader->client;

    while (!reader->whole && !reader->failed) {
        ssize_t got = recv(client->fd, into, size, MSG_DONTWAIT | MSG_PEEK);
        if (got > 0) {
            const char *end = memchr(into, '\n', (size_t)got);
            size_t length = end != NULL ? (size_t)(end - (char *)into) + 1 : (size_t)got;
            reader->whole = end != NULL;
            reader->failed = !reply_fits(client, &reader->size, into, length);
            return reader->failed ? 0 : (size_t)recv(client->fd, into, length, MSG_DONTWAIT);
        }
        if (got < 0 && (errno == EAGAIN || errno == EINTR)) {
            reader->failed = !wait_for(client, POLLIN, reader->deadline_ns);
        } else {
            reply_note_hang_up(client);
            reader->failed = true;
        }
    }
    return 0;
}

static json_t *receive_reply(struct client *client, int64_t deadline_ns)
{
    struct reply_reader reader = {.client = client, .deadline_ns = deadline_ns};
    json_t *reply = json_load_callback(read_some, &reader, 0, NULL);

    if (!reader.failed)
        return reply_accept(client, reply);
    json_decref(reply);
    return NULL;
}

static json_t *exchange(struct client *client, const char *request, int64_t timeout_ns)
{
    int64_t deadline_ns = clock_now_ns() + timeout_ns;
    json_t *reply = NULL;

    if (send_text(client, request, deadline_ns) && send_text(client, "\n", deadline_ns))
        reply = receive_reply(client, deadline_ns);
    /* A late reply must not be taken for the next request's. */
    if (reply == NULL && !client->refused)
        shutdown(client->fd, SHUT_RDWR);
    return reply;
}

json_t *client_call(struct client *client, json_t *request, int64_t timeout_ns)
{
    char *text = json_dumps(request, JSON_COMPACT);

    json_decref(request);
    client->refused = false;
    client->code[0] = '\0';
    if (text == NULL) {
        client_fail(client, "the request cannot be written as JSON");
        return NULL;
    }
    json_t *reply = exchange(client, text, timeout_ns);
    free(text);
    return reply;
}

enum client_outcome client_connect_lasting(struct client *client, const char *path)
{
    int64_t deadline_ns = clock_now_ns() + LEAVING_NS;
    enum client_outcome outcome;

    while ((outcome = client_connect(client, path)) == CLIENT_CONNECTED) {
        json_decref(
            exchange(client, "{\"command\":\"list_faults\"}", deadline_ns - clock_now_ns()));
        if (!client->hung_up || clock_now_ns() >= deadline_ns)
            break;
        client_close(client);
        clock_sleep_ns(5 * MS);
    }
    return outcome;
}
