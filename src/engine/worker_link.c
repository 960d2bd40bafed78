#include "engine/worker_link.h"

#include "base/clock.h"
#include "base/socket.h"

#include <errno.h>
#include <event2/event.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#define TRACES_BYTES (TRACE_COUNT * sizeof(struct call_trace))
enum {
    REPLIES_PER_TURN = 64
};

struct worker_link {
    uint32_t token;
    int fd; /* -1 once either end has hung up */
    struct event *readable, *writable;
    reply_handler *on_reply;
};

uint32_t worker_link_token(const struct worker *worker)
{
    const struct worker_link *link = worker->link;

    return link != NULL ? link->token : 0;
}

void worker_link_hang_up(struct worker *worker)
{
    struct worker_link *link = worker->link;

    if (link->fd < 0)
        return;
    event_free(link->readable);
    event_free(link->writable);
    close(link->fd);
    link->fd = -1;
}

void worker_link_free(struct worker *worker)
{
    worker_link_hang_up(worker);
    if (worker->traces != NULL)
        munmap((void *)worker->traces, TRACES_BYTES);
    free(worker->link);
    worker->link = NULL;
    worker->traces = NULL;
}

bool worker_link_send(struct worker *worker, const struct request *request)
{
    struct worker_link *link = worker->link;

    if (link->fd < 0 ||
        send(link->fd, request, sizeof(*request), MSG_NOSIGNAL | MSG_DONTWAIT) >= 0 ||
        errno != EAGAIN)
        return true;
    event_add(link->writable, NULL);
    return false;
}

static void on_writable(int fd, short what, void *worker)
{
    (void)fd;
    (void)what;
    worker_flush(worker);
}

static void on_readable(int fd, short what, void *argument)
{
    static struct reply reply;
    struct worker *worker = argument;
    const struct worker_link *link = worker->link;

    (void)what;
    for (int i = 0; i < REPLIES_PER_TURN && link->fd >= 0; i++) {
        /* The true size, so that a reply which is too long cannot pass for a full one. */
        ssize_t size = recv(fd, &reply, sizeof(reply), MSG_DONTWAIT | MSG_TRUNC);
        if (size < 0 && errno == EAGAIN)
            return;
        /* The launcher will say how it ended. */
        if (size <= 0) {
            worker_link_hang_up(worker);
            return;
        }
        link->on_reply(worker, reply_sanitize(&reply, (size_t)size) ? &reply : NULL,
                       clock_now_ns());
    }
}

/* Sealed, since a worker that shrank the file would make the engine fault. */
static int make_traces(struct worker *worker)
{
    int fd = memfd_create("warpgauge-traces", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    void *map = MAP_FAILED;

    if (fd < 0)
        return -1;
    if (ftruncate(fd, TRACES_BYTES) == 0 && fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK) == 0)
        map = mmap(NULL, TRACES_BYTES, PROT_READ, MAP_SHARED, fd, 0);
    if (map == MAP_FAILED) {
        close(fd);
        return -1;
    }
    worker->traces = map;
    return fd;
}

bool worker_link_spawn(struct worker *worker, struct event_base *loop,
                       const struct launcher *launcher, const char *visible,
                       reply_handler *on_reply)
{
    static uint32_t last_token; /* a launcher can outlive an engine, so no token is used twice */
    int pair[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) != 0)
        return false;

    struct worker_link *link = worker->link = xcalloc(1, sizeof(*link));
    *link = (struct worker_link){.token = ++last_token, .fd = pair[0], .on_reply = on_reply};
    link->readable = event_new(loop, link->fd, EV_READ | EV_PERSIST, on_readable, worker);
    link->writable = event_new(loop, link->fd, EV_WRITE, on_writable, worker);
    event_add(link->readable, NULL);

    struct order order = {.kind = ORDER_SPAWN, .token = link->token, .worker = worker->kind};
    TEXT_COPY(order.visible, visible);
    int fds[] = {pair[1], make_traces(worker)};
    bool sent = fds[1] >= 0 && message_send(launcher->fd, &order, sizeof(order), fds, 2);
    int error = errno;
    close(fds[0]);
    if (fds[1] >= 0)
        close(fds[1]);
    if (!sent)
        worker_link_free(worker);
    errno = error;
    return sent;
}
