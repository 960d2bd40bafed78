#include "engine/worker_link.h"

#include "base/clock.h"
#include "base/socket.h"
#include "base/text.h"
#include "model/fields/catalog_fields.h"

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

struct queued_request {
    struct request request;
    STAILQ_ENTRY(queued_request) later;
};

struct worker *worker_new(enum worker_kind kind, int owner)
{
    static uint32_t last_token;
    struct worker *worker = xcalloc(1, sizeof(*worker));

    worker->kind = kind;
    worker->owner = owner;
    worker->token = ++last_token;
    worker->since_ns = clock_now_ns();
    worker->fd = -1;
    STAILQ_INIT(&worker->queue);
    return worker;
}

static void drop_first_request(struct worker *worker)
{
    struct queued_request *first = STAILQ_FIRST(&worker->queue);

    STAILQ_REMOVE_HEAD(&worker->queue, later);
    free(first);
}

void worker_hang_up(struct worker *worker)
{
    while (!STAILQ_EMPTY(&worker->queue))
        drop_first_request(worker);
    if (worker->fd < 0)
        return;
    event_free(worker->readable);
    event_free(worker->writable);
    close(worker->fd);
    worker->fd = -1;
}

void worker_free(struct worker *worker)
{
    worker_hang_up(worker);
    if (worker->traces != NULL)
        munmap((void *)worker->traces, TRACES_BYTES);
    free(worker);
}

static void flush(struct worker *worker)
{
    while (worker->state == WORKER_RUNNING && worker->fd >= 0 && !STAILQ_EMPTY(&worker->queue)) {
        const struct request *request = &STAILQ_FIRST(&worker->queue)->request;
        if (send(worker->fd, request, sizeof(*request), MSG_NOSIGNAL | MSG_DONTWAIT) < 0 &&
            errno == EAGAIN) {
            event_add(worker->writable, NULL);
            return;
        }
        drop_first_request(worker);
    }
}

static void on_writable(int fd, short what, void *worker)
{
    (void)fd;
    (void)what;
    flush(worker);
}

static void on_readable(int fd, short what, void *argument)
{
    static struct reply reply;
    struct worker *worker = argument;

    (void)what;
    for (int i = 0; i < REPLIES_PER_TURN && worker->fd >= 0; i++) {
        /* The true size, so that a reply which is too long cannot pass for a full one. */
        ssize_t size = recv(fd, &reply, sizeof(reply), MSG_DONTWAIT | MSG_TRUNC);
        if (size < 0 && errno == EAGAIN)
            return;
        /* The launcher will say how it ended. */
        if (size <= 0) {
            worker_hang_up(worker);
            return;
        }
        worker->heard_ns = clock_now_ns();
        worker->pinged = false;
        if (!reply_sanitize(&reply, (size_t)size))
            worker->on_reply(worker->context, worker, NULL);
        else if (reply.kind != REPLY_ALIVE)
            worker->on_reply(worker->context, worker, &reply);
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

bool worker_spawn(struct worker *worker, struct event_base *loop, const struct launcher *launcher,
                  struct order *order)
{
    int pair[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) != 0)
        return false;
    worker->fd = pair[0];
    worker->readable = event_new(loop, worker->fd, EV_READ | EV_PERSIST, on_readable, worker);
    worker->writable = event_new(loop, worker->fd, EV_WRITE, on_writable, worker);
    event_add(worker->readable, NULL);

    int fds[] = {pair[1], make_traces(worker)};
    order->kind = ORDER_SPAWN;
    order->token = worker->token;
    order->worker = worker->kind;
    bool sent = fds[1] >= 0 && message_send(launcher->fd, order, sizeof(*order), fds, 2);
    int error = errno;
    close(fds[0]);
    if (fds[1] >= 0)
        close(fds[1]);
    if (sent)
        worker_set_state(worker, WORKER_STARTING);
    errno = error;
    return sent;
}

static struct request *enqueue(struct worker *worker)
{
    struct queued_request *queued = xcalloc(1, sizeof(*queued));

    STAILQ_INSERT_TAIL(&worker->queue, queued, later);
    return &queued->request;
}

void worker_send(struct worker *worker, const struct request *request)
{
    for (size_t i = 0; i < request->field_count && request->kind == REQUEST_OPEN; i++) {
        const struct field *field = catalog_field_by_id(request->fields[i]);
        if (field == NULL)
            continue;
        struct request *definition = enqueue(worker);
        definition->kind = REQUEST_DEFINE;
        definition->fields[0] = field->id;
        TEXT_COPY(definition->catalog_name, field->name);
    }
    *enqueue(worker) = *request;
    flush(worker);
}

void worker_set_state(struct worker *worker, enum worker_state state)
{
    worker->state = state;
    worker->wait = (struct wait){0};
    worker->since_ns = clock_now_ns();
    flush(worker);
}

void worker_ping(struct worker *worker)
{
    struct request ping = {.kind = REQUEST_PING};

    if (!worker->pinged && worker->fd >= 0)
        worker->pinged = send(worker->fd, &ping, sizeof(ping), MSG_NOSIGNAL | MSG_DONTWAIT) > 0;
}

void worker_call_name(const struct worker *worker, unsigned trace, char *name, size_t size)
{
    const struct call_trace *call = &worker->traces[trace];

    text_copy(name, size < sizeof(call->name) ? size : sizeof(call->name), call->name);
    text_make_printable(name);
    if (name[0] == '\0')
        text_copy(name, size, "the worker");
}
