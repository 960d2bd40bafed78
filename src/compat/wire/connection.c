/*
 * A client's stream of messages, and the limits on it. A request that needs no waiting takes one
 * read and one write. Nothing more is read until the replies have been taken.
 */
#include "compat/wire/internal.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/socket.h"
#include "compat/wire/live.h"
#include "rpc/server/connections.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/event.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define REQUEST_TIMEOUT_NS (10 * SECOND) /* for the first, and for any once it has begun */
#define REPLY_TIMEOUT_NS (30 * SECOND)
#define SHORTEST_POLL_NS (MS / 2)
#define LONGEST_POLL_NS (50 * MS)
#define BURST_NS (100 * MS)
#define MAX_HELD_BYTES (32 * MIB)  /* by all but the operators together */
#define MAX_UNSENT_BYTES (8 * MIB) /* before a notice */

enum {
    READ_BYTES = 64 * 1024,
    MAX_CALLS = 32,
    MAX_PER_ORIGIN = 128,
    MAX_PER_ADDRESS = 64,
    MAX_PER_GUEST = 16,
    LOOP_SHARE = 5, /* all but the operators together get a fifth of the loop's time at most */
};

struct wire_connection {
    struct wire_client client;
    uint32_t id;
    int fd, passed_fd;
    struct event *readable, *writable, *timer;
    struct evbuffer *in, *out;
    TAILQ_HEAD(, wire_call) calls; /* those that wait */
    size_t call_count, call_bytes;
    int64_t request_by_ns, reply_by_ns; /* NEVER while none is on its way */
    size_t held_bytes;
    int64_t held_since_ns;
    bool owns_engine, has_spoken, is_doomed, is_queued, is_switching;
    TAILQ_ENTRY(wire_connection) in_queue;
};

static void start_timer(struct event *timer, int64_t duration_ns)
{
    struct timeval wait = clock_timeval(duration_ns);

    evtimer_add(timer, &wait);
}

static void free_call(struct wire_call *call)
{
    if (call->release != NULL)
        call->release(call);
    wire_live_end(call);
    arena_free(&call->arena);
    buffer_free(&call->tail);
    free(call->body);
    free(call);
}

void wire_connection_drop(struct wire_connection *connection)
{
    struct wire_server *server = connection->client.server;

    if (connection->owns_engine)
        event_base_loopexit(server->control->loop, NULL);
    connection->is_doomed = true;
    for (struct wire_call *call = TAILQ_FIRST(&connection->calls), *next; call != NULL;
         call = next) {
        next = TAILQ_NEXT(call, link);
        free_call(call);
    }
    wire_client_end(&connection->client);
    if (connection->is_queued)
        TAILQ_REMOVE(&server->queue, connection, in_queue);
    LIST_REMOVE(&connection->client, link);
    server->held_bytes -= connection->held_bytes;
    event_free(connection->readable);
    event_free(connection->writable);
    event_free(connection->timer);
    evbuffer_free(connection->in);
    evbuffer_free(connection->out);
    if (connection->fd >= 0)
        close(connection->fd);
    if (connection->passed_fd >= 0)
        close(connection->passed_fd);
    free(connection);
}

/* It is dropped in the next turn of the loop, so whoever is using it now is safe. */
static void doom(struct wire_connection *connection, const char *why)
{
    if (why != NULL && !connection->is_doomed)
        log_debug("closing the DCGM client %s: %s", connection->client.name, why);
    connection->is_doomed = true;
    connection->client.server->held_bytes -= connection->held_bytes;
    connection->held_bytes = 0;
    event_active(connection->timer, EV_TIMEOUT, 0);
}

/* A client in good health holds memory only for a moment, so the longest holder goes first. */
static void count_held_bytes(struct wire_connection *connection, int64_t now_ns)
{
    struct wire_server *server = connection->client.server;
    size_t bytes = evbuffer_get_length(connection->in) + evbuffer_get_length(connection->out) +
                   connection->call_bytes;

    if (connection->held_bytes == 0)
        connection->held_since_ns = now_ns;
    server->held_bytes += bytes - connection->held_bytes;
    connection->held_bytes = bytes;
    while (server->held_bytes > MAX_HELD_BYTES) {
        struct wire_connection *longest = NULL;
        const struct wire_client *client;
        LIST_FOREACH(client, &server->clients, link) {
            struct wire_connection *other = client->connection;
            if (other->held_bytes > 0 &&
                (longest == NULL || other->held_since_ns < longest->held_since_ns))
                longest = other;
        }
        if (longest == NULL)
            return;
        doom(longest, "unfinished messages take too much memory");
    }
}

static void add_frame(struct wire_connection *connection, enum wire_frame_type type,
                      uint32_t request_id, size_t length, int status)
{
    struct wire_frame frame = {WIRE_MAGIC, request_id, (int32_t)length, (int32_t)type, status};

    evbuffer_add(connection->out, &frame, sizeof(frame));
}

void wire_notify(struct wire_client *client, enum wire_frame_type type, uint32_t request_id,
                 const void *body, size_t size)
{
    struct wire_connection *connection = client->connection;

    if (evbuffer_get_length(connection->out) > MAX_UNSENT_BYTES)
        doom(connection, "it does not read its notices");
    if (connection->is_doomed)
        return;
    add_frame(connection, type, request_id, size, DCGM_ST_OK);
    evbuffer_add(connection->out, body, size);
    event_active(connection->writable, EV_WRITE, 0);
}

static void answer(struct wire_connection *connection, struct wire_call *call, int result)
{
    struct wire_header *header = call->body;
    uint32_t at = call->command != WIRE_COMMAND_COUNT ? wire_layouts[call->command].result_at : 0;

    if (at != 0)
        memcpy((char *)call->body + at, &result, sizeof(result));
    header->length = (uint32_t)(call->size + call->tail.length);
    header->connection_id = connection->id;
    header->request_id = call->request_id;
    add_frame(connection, WIRE_COMMAND, call->request_id, header->length, at != 0 ? 0 : result);
    evbuffer_add(connection->out, call->body, call->size);
    if (call->tail.length > 0)
        evbuffer_add(connection->out, call->tail.data, call->tail.length);
    free_call(call);
}

/* Whether a whole request has come. A stream that cannot hold one is given up. */
static bool has_request(struct wire_connection *connection, struct wire_frame *frame)
{
    if (evbuffer_copyout(connection->in, frame, sizeof(*frame)) != sizeof(*frame))
        return false;
    if (frame->magic != WIRE_MAGIC || frame->type != WIRE_COMMAND)
        doom(connection, "it does not speak the protocol of DCGM 4");
    else if (frame->length < (int32_t)sizeof(struct wire_header) ||
             frame->length > WIRE_MAX_BODY_BYTES)
        doom(connection, "a message must have 24 bytes to 4 MiB");
    return !connection->is_doomed &&
           evbuffer_get_length(connection->in) >= sizeof(*frame) + (size_t)frame->length;
}

/* A request that is refused for its header is sent back whole. */
static void take_request(struct wire_connection *connection, const struct wire_frame *frame,
                         int64_t now_ns)
{
    const struct control *control = connection->client.control;
    struct wire_call *call = xcalloc(1, sizeof(*call));
    size_t length = (size_t)frame->length;
    struct wire_header header;

    *call = (struct wire_call){&connection->client, control->engine, control->records,
                               .request_id = frame->request_id, .began_ns = now_ns};
    evbuffer_drain(connection->in, sizeof(*frame));
    evbuffer_copyout(connection->in, &header, sizeof(header));
    int result = wire_command_of(&header, &call->command);
    if (result == DCGM_ST_OK && length < wire_layouts[call->command].size)
        result = DCGM_ST_BADPARAM;
    if (result != DCGM_ST_OK)
        call->command = WIRE_COMMAND_COUNT;
    call->size = result == DCGM_ST_OK ? wire_layouts[call->command].size : length;
    call->body = xrealloc(NULL, call->size, 1);
    evbuffer_copyout(connection->in, call->body, call->size);
    evbuffer_drain(connection->in, length);
    connection->has_spoken = true;
    connection->request_by_ns = NEVER;

    if (result == DCGM_ST_OK)
        result = wire_dispatch(call);
    if (result != DCGM_ST_PENDING) {
        answer(connection, call, result);
        return;
    }
    TAILQ_INSERT_TAIL(&connection->calls, call, link);
    connection->call_count++;
    call->held_bytes = call->size + wire_live_bytes(call);
    connection->call_bytes += call->held_bytes;
}

int wire_wait(struct wire_call *call, int (*resume)(struct wire_call *call, bool late),
              int64_t patience_ns)
{
    call->resume = resume;
    call->late_ns = patience_ns == NEVER ? NEVER : clock_now_ns() + patience_ns;
    return resume(call, false);
}

static void resume_calls(struct wire_connection *connection, int64_t now_ns)
{
    for (struct wire_call *call = TAILQ_FIRST(&connection->calls), *next; call != NULL;
         call = next) {
        int result = call->resume(call, now_ns >= call->late_ns);
        next = TAILQ_NEXT(call, link);
        if (result == DCGM_ST_PENDING)
            continue;
        TAILQ_REMOVE(&connection->calls, call, link);
        connection->call_count--;
        connection->call_bytes -= call->held_bytes;
        answer(connection, call, result);
    }
}

int wire_take_descriptor(struct wire_client *client)
{
    int fd = client->connection->passed_fd;

    client->connection->passed_fd = -1;
    return fd;
}

static void receive(struct wire_connection *connection)
{
    char bytes[READ_BYTES];
    int fds[MESSAGE_MAX_FDS] = {-1, -1};
    ssize_t count = connection->client.origin == WIRE_FROM_OPERATOR
                        ? message_receive(connection->fd, bytes, sizeof(bytes), fds)
                        : read(connection->fd, bytes, sizeof(bytes));

    if (count > 0)
        evbuffer_add(connection->in, bytes, (size_t)count);
    else if (count == 0 || (errno != EAGAIN && errno != EINTR))
        doom(connection, NULL);
    for (size_t i = 0; i < MESSAGE_MAX_FDS && fds[i] >= 0; i++) {
        if (connection->passed_fd >= 0)
            close(connection->passed_fd);
        connection->passed_fd = fds[i];
    }
}

static void send_replies(struct wire_connection *connection)
{
    if (evbuffer_get_length(connection->out) > 0 &&
        evbuffer_write(connection->out, connection->fd) < 0 && errno != EAGAIN && errno != EINTR)
        doom(connection, NULL);
}

static bool can_take_more(const struct wire_connection *connection)
{
    return !connection->is_doomed && evbuffer_get_length(connection->out) == 0 &&
           connection->call_count < MAX_CALLS;
}

static void set_wanted(struct event *event, bool is_wanted)
{
    if (is_wanted)
        event_add(event, NULL);
    else
        event_del(event);
}

static int64_t deadline_of(int64_t deadline_ns, bool applies, int64_t from_now_ns)
{
    return applies ? min_i64(deadline_ns, from_now_ns) : NEVER;
}

/* An operator's program may be stopped in a debugger, and keeps its connection. */
static void await_next(struct wire_connection *connection, int64_t now_ns)
{
    struct wire_frame frame;
    bool is_ready = has_request(connection, &frame), takes_more = can_take_more(connection);
    bool is_writing = evbuffer_get_length(connection->out) > 0;
    bool is_timed = connection->client.origin != WIRE_FROM_OPERATOR;
    bool is_due = !connection->has_spoken || evbuffer_get_length(connection->in) > 0;

    if (connection->is_doomed)
        return;
    connection->request_by_ns =
        deadline_of(connection->request_by_ns, is_timed && takes_more && is_due && !is_ready,
                    now_ns + REQUEST_TIMEOUT_NS);
    connection->reply_by_ns =
        deadline_of(connection->reply_by_ns, is_timed && is_writing, now_ns + REPLY_TIMEOUT_NS);
    int64_t wake_ns = min_i64(connection->request_by_ns, connection->reply_by_ns);
    if (wake_ns <= now_ns) {
        doom(connection, "it is too slow to send a request or to take a reply");
        return;
    }
    const struct wire_call *call;
    TAILQ_FOREACH(call, &connection->calls, link) {
        int64_t poll_ns = max_i64((now_ns - call->began_ns) / 4, SHORTEST_POLL_NS);
        wake_ns = min_i64(wake_ns, now_ns + min_i64(poll_ns, LONGEST_POLL_NS));
    }
    if (is_ready && takes_more)
        wake_ns = now_ns;
    set_wanted(connection->readable, takes_more && !is_ready);
    set_wanted(connection->writable, is_writing);
    if (wake_ns != NEVER)
        start_timer(connection->timer, wake_ns - now_ns);
    else
        evtimer_del(connection->timer);
}

int wire_handle_switch(struct wire_call *call)
{
    struct wire_connection *connection = call->client->connection;

    connection->is_switching = call->client->origin == WIRE_FROM_NETWORK &&
                               connection->call_count == 0 &&
                               evbuffer_get_length(connection->in) == 0;
    return connection->is_switching ? DCGM_ST_OK : DCGM_ST_BADPARAM;
}

static void switch_protocol(struct wire_connection *connection)
{
    if (!connection->is_doomed && evbuffer_get_length(connection->out) == 0) {
        event_del(connection->readable);
        event_del(connection->writable);
        connections_add(connection->client.control->connections, connection->fd,
                        wire_control_peer(&connection->client), false);
        connection->fd = -1;
    }
    connection->is_switching = false;
    doom(connection, NULL);
}

/* Time in which a busy machine did not run us is no client's doing. */
static int64_t cpu_time_ns(void)
{
    struct timespec time;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

/* At most one request, so that others get their turn. */
static void step(struct wire_connection *connection, bool may_read, int64_t now_ns)
{
    struct wire_server *server = connection->client.server;
    int64_t cpu_before_ns = wire_is_operator(&connection->client) ? 0 : cpu_time_ns();
    struct wire_frame frame;

    resume_calls(connection, now_ns);
    send_replies(connection);
    if (may_read && can_take_more(connection) && !has_request(connection, &frame))
        receive(connection);
    if (can_take_more(connection) && has_request(connection, &frame)) {
        take_request(connection, &frame, now_ns);
        send_replies(connection);
    }
    if (connection->is_switching)
        switch_protocol(connection);
    await_next(connection, now_ns);
    if (wire_is_operator(&connection->client))
        return;
    if (!connection->is_doomed)
        count_held_bytes(connection, now_ns);
    server->rest_until_ns = max_i64(server->rest_until_ns, now_ns - BURST_NS) +
                            LOOP_SHARE * (cpu_time_ns() - cpu_before_ns);
}

static void await_turn(struct wire_server *server)
{
    event_base_update_cache_time(server->control->loop);
    start_timer(server->turn, server->rest_until_ns - clock_now_ns());
}

void wire_serve_queue(struct wire_server *server)
{
    struct wire_connection *connection = TAILQ_FIRST(&server->queue);

    if (connection == NULL)
        return;
    TAILQ_REMOVE(&server->queue, connection, in_queue);
    connection->is_queued = false;
    if (!connection->is_doomed)
        step(connection, true, clock_now_ns());
    if (!TAILQ_EMPTY(&server->queue))
        await_turn(server);
}

static void on_event(evutil_socket_t fd, short events, void *context)
{
    struct wire_connection *connection = context;
    struct wire_server *server = connection->client.server;
    int64_t now_ns = clock_now_ns();

    (void)fd;
    if (connection->is_doomed) {
        wire_connection_drop(connection);
    } else if (wire_is_operator(&connection->client) ||
               (now_ns >= server->rest_until_ns && TAILQ_EMPTY(&server->queue))) {
        step(connection, (events & EV_READ) != 0, now_ns);
    } else if (!connection->is_queued) {
        event_del(connection->readable);
        event_del(connection->writable);
        evtimer_del(connection->timer);
        connection->is_queued = true;
        TAILQ_INSERT_TAIL(&server->queue, connection, in_queue);
        if (!evtimer_pending(server->turn, NULL))
            await_turn(server);
    }
}

/*
 * Each origin has room of its own, and so have the trusted addresses. Where there is none, the
 * oldest connection that has yet to make a request gives way.
 */
static bool make_room(struct wire_server *server, const struct wire_peer *peer)
{
    struct wire_connection *silent = NULL, *own_silent = NULL;
    bool is_operator = peer->asker == OPERATORS;
    unsigned alike = 0, own = 0;
    const struct wire_client *client;

    LIST_FOREACH(client, &server->clients, link) {
        struct wire_connection *other = client->connection;
        if (client->origin != peer->origin || wire_is_operator(client) != is_operator ||
            other->is_doomed)
            continue;
        alike++;
        own += client->asker == peer->asker;
        if (!other->has_spoken && !other->owns_engine) {
            silent = other;
            own_silent = client->asker == peer->asker ? other : own_silent;
        }
    }
    if (!is_operator && own >= (peer->origin == WIRE_FROM_GUEST ? MAX_PER_GUEST : MAX_PER_ADDRESS))
        silent = own_silent;
    else if (alike < MAX_PER_ORIGIN)
        return true;
    if (silent != NULL)
        doom(silent, "its place is needed, and it has made no request");
    return silent != NULL;
}

void wire_connection_add(struct wire_server *server, int fd, const struct wire_peer *peer,
                         struct evbuffer *early)
{
    struct control *control = server->control;

    if (!make_room(server, peer)) {
        log_debug("refusing the DCGM client %s: too many connections", peer->name);
        close(fd);
        return;
    }
    struct wire_connection *connection = xcalloc(1, sizeof(*connection));
    *connection = (struct wire_connection){
        .client = {server, connection, control, peer->origin, peer->asker,
                   .may_inject =
                       peer->owns_engine || (peer->asker == OPERATORS && control->faults != NULL)},
        .id = ++server->connections_made,
        .fd = fd,
        .passed_fd = -1,
        .readable = event_new(control->loop, fd, EV_READ | EV_PERSIST, on_event, connection),
        .writable = event_new(control->loop, fd, EV_WRITE | EV_PERSIST, on_event, connection),
        .timer = evtimer_new(control->loop, on_event, connection),
        .in = evbuffer_new(),
        .out = evbuffer_new(),
        .request_by_ns = NEVER,
        .reply_by_ns = NEVER,
        .owns_engine = peer->owns_engine};
    TEXT_COPY(connection->client.name, peer->name);
    TAILQ_INIT(&connection->calls);
    LIST_INSERT_HEAD(&server->clients, &connection->client, link);
    if (early != NULL)
        evbuffer_add_buffer(connection->in, early);
    await_next(connection, clock_now_ns());
}
