#include "rpc/server/connections.h"

#include "base/clock.h"
#include "codec/protocol.h"
#include "rpc/server/stream.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define REQUEST_TIMEOUT_NS (5 * SECOND)
#define REPLY_TIMEOUT_NS (5 * SECOND)
#define FINISH_TIMEOUT_NS (10 * SECOND)
#define FINISH_POLL_NS (10 * MS)
#define GUEST_GAP_NS (2 * MS)

enum {
    MAX_REQUEST_BYTES = 64 * 1024,
    MAX_PER_RANK = 128,
    MAX_PER_GUEST = 16,
    MAX_PER_OPERATOR = 64,
    GUEST_REST_FACTOR = 4, /* so all guests together get a fifth of the loop at most */
};

enum phase {
    PHASE_READING,
    PHASE_QUEUED,
    PHASE_FINISHING,
    PHASE_WRITING,
};

struct connection {
    struct connections *all;
    struct session session;
    struct call call;
    struct bufferevent *socket;
    struct event *timer; /* the phase's deadline, its next poll, or a stream's next round */
    enum phase phase;
    int64_t late_at_ns;
    bool owner, has_spoken;
    TAILQ_ENTRY(connection) link, in_queue;
};

struct connections {
    struct control *control;
    TAILQ_HEAD(, connection) list, guest_queue;
    struct event *guest_turn; /* pending while guests must wait */
};

static void start_timer(struct event *timer, int64_t duration_ns)
{
    struct timeval wait = clock_timeval(duration_ns);

    evtimer_add(timer, &wait);
}

static void drop(struct connection *connection)
{
    struct connections *all = connection->all;

    if (connection->owner)
        event_base_loopexit(all->control->loop, NULL);
    if (connection->phase == PHASE_QUEUED)
        TAILQ_REMOVE(&all->guest_queue, connection, in_queue);
    TAILQ_REMOVE(&all->list, connection, link);
    call_abandon(&connection->call);
    session_end(&connection->session);
    event_free(connection->timer);
    bufferevent_free(connection->socket);
    free(connection);
}

/* For a client that is about to be dropped: it gets the text only if there is room for it. */
static void send_refusal(int fd, const char *text)
{
    struct buffer line = {0};

    rpc_write_reply(RPC_STATUS, &(struct rpc_reply){.error = text}, &line);
    send(fd, line.data, line.length, MSG_DONTWAIT | MSG_NOSIGNAL);
    buffer_free(&line);
}

static void refuse(struct connection *connection, const char *text)
{
    send_refusal(bufferevent_getfd(connection->socket), text);
    drop(connection);
}

static void answer_when_ready(struct connection *connection)
{
    struct call *call = &connection->call;
    struct buffer line = {0};

    if (call->finish != NULL && !call->finish(call, clock_now_ns() >= connection->late_at_ns)) {
        start_timer(connection->timer, FINISH_POLL_NS);
        return;
    }
    call_answer(call, &line);
    bufferevent_write(connection->socket, line.data, line.length);
    buffer_free(&line);
    connection->phase = PHASE_WRITING;
    /* A stream's reader may be a pager or a suspended program. Its rounds just wait. */
    if (connection->session.stream == NULL)
        start_timer(connection->timer, REPLY_TIMEOUT_NS);
}

static void run_request(struct connection *connection)
{
    connection->phase = PHASE_FINISHING;
    connection->late_at_ns = clock_now_ns() + FINISH_TIMEOUT_NS;
    if (connection->session.stream != NULL) {
        call_start_push(&connection->call, &connection->session);
    } else {
        size_t length = 0;
        char *line =
            evbuffer_readln(bufferevent_get_input(connection->socket), &length, EVBUFFER_EOL_LF);
        call_start(&connection->call, &connection->session, line, length);
        free(line);
    }
    answer_when_ready(connection);
}

static void serve_next_guest(struct connections *all)
{
    struct connection *connection = TAILQ_FIRST(&all->guest_queue);
    int64_t began_ns = clock_now_ns();

    if (connection == NULL)
        return;
    TAILQ_REMOVE(&all->guest_queue, connection, in_queue);
    run_request(connection);
    event_base_update_cache_time(all->control->loop);
    start_timer(all->guest_turn, GUEST_GAP_NS + GUEST_REST_FACTOR * (clock_now_ns() - began_ns));
}

static void on_guest_turn(evutil_socket_t fd, short events, void *all)
{
    (void)fd;
    (void)events;
    serve_next_guest(all);
}

/* Nothing more is read until the answer has been taken, so a client cannot pile up either. */
static void take_request(struct connection *connection)
{
    struct connections *all = connection->all;

    bufferevent_disable(connection->socket, EV_READ);
    evtimer_del(connection->timer);
    if (connection->session.peer.rank != RANK_GUEST) {
        run_request(connection);
        return;
    }
    connection->phase = PHASE_QUEUED;
    TAILQ_INSERT_TAIL(&all->guest_queue, connection, in_queue);
    if (!evtimer_pending(all->guest_turn, NULL))
        serve_next_guest(all);
}

/* False if the client stays ours. */
static bool pass_on(struct connection *connection, struct evbuffer *input)
{
    const struct other_protocol *other = &connection->all->control->other_protocol;
    int fd = bufferevent_getfd(connection->socket);
    uint8_t first_byte;

    connection->has_spoken = true;
    if (other->adopt == NULL || evbuffer_copyout(input, &first_byte, 1) != 1 ||
        first_byte != other->first_byte)
        return false;
    bufferevent_setfd(connection->socket, -1);
    other->adopt(other->context, fd, connection->session.peer, connection->owner, input);
    connection->owner = false;
    drop(connection);
    return true;
}

static void on_input(struct bufferevent *socket, void *context)
{
    struct connection *connection = context;
    struct evbuffer *input = bufferevent_get_input(socket);
    ev_ssize_t end = evbuffer_search_eol(input, NULL, NULL, EVBUFFER_EOL_LF).pos;
    size_t length = end >= 0 ? (size_t)end : evbuffer_get_length(input);

    if (!connection->has_spoken && pass_on(connection, input))
        return;
    if (evbuffer_get_length(input) > 0 && connection->session.stream != NULL) {
        stream_end(&connection->session);
        evtimer_del(connection->timer);
    }
    if (length > MAX_REQUEST_BYTES)
        refuse(connection, "a request may be 64 KiB long at most");
    else if (end >= 0)
        take_request(connection);
    else if (length > 0 && !evtimer_pending(connection->timer, NULL))
        start_timer(connection->timer, REQUEST_TIMEOUT_NS);
}

static void on_written(struct bufferevent *socket, void *context)
{
    struct connection *connection = context;

    if (connection->phase != PHASE_WRITING)
        return;
    connection->phase = PHASE_READING;
    evtimer_del(connection->timer);
    if (connection->session.stream != NULL)
        start_timer(connection->timer,
                    max_i64(stream_due_ns(connection->session.stream) - clock_now_ns(), 0));
    bufferevent_enable(socket, EV_READ);
    on_input(socket, connection);
}

static void on_hangup(struct bufferevent *socket, short events, void *connection)
{
    if ((events & BEV_EVENT_READING) && evbuffer_get_length(bufferevent_get_input(socket)) > 0)
        refuse(connection, "a request must end with a newline");
    else
        drop(connection);
}

static void on_timer(evutil_socket_t fd, short events, void *context)
{
    struct connection *connection = context;

    (void)fd;
    (void)events;
    if (connection->phase == PHASE_FINISHING)
        answer_when_ready(connection);
    else if (connection->phase == PHASE_READING && connection->session.stream != NULL)
        take_request(connection);
    else if (connection->phase == PHASE_READING)
        refuse(connection, "too slow: a request, with its newline, must arrive within 5 s");
    else
        drop(connection);
}

/* Each rank has room of its own, here and on other hosts, so nobody can keep root out. */
static bool has_room(const struct connections *all, const struct peer *peer, struct buffer *why)
{
    static const unsigned per_user[] = {[RANK_GUEST] = MAX_PER_GUEST,
                                        [RANK_OPERATOR] = MAX_PER_OPERATOR,
                                        [RANK_ROOT] = MAX_PER_RANK};
    unsigned of_rank = 0, of_user = 0;
    const struct connection *other;

    TAILQ_FOREACH(other, &all->list, link) {
        if (other->session.peer.rank == peer->rank &&
            (other->session.peer.address[0] == '\0') == (peer->address[0] == '\0')) {
            of_rank++;
            of_user += other->session.peer.uid == peer->uid;
        }
    }
    if (of_user >= per_user[peer->rank])
        buffer_printf(why, "too many connections: uid %u may have %u", peer->uid, of_user);
    else if (of_rank >= MAX_PER_RANK)
        buffer_printf(why, "too many connections: users with your rights may have %u", of_rank);
    return why->length == 0;
}

static void add(struct connections *all, int fd, struct peer peer, bool owner, bool is_timed)
{
    struct event_base *loop = all->control->loop;
    struct buffer why = {0};

    if (!has_room(all, &peer, &why)) {
        send_refusal(fd, why.data);
        buffer_free(&why);
        close(fd);
        return;
    }
    struct connection *connection = xcalloc(1, sizeof(*connection));
    connection->all = all;
    connection->session = (struct session){.control = all->control, .peer = peer};
    connection->owner = owner;
    connection->has_spoken =
        peer.address[0] != '\0'; /* in the other protocol, to which there is no way back */
    connection->timer = evtimer_new(loop, on_timer, connection);
    connection->socket = bufferevent_socket_new(loop, fd, BEV_OPT_CLOSE_ON_FREE);
    TAILQ_INSERT_TAIL(&all->list, connection, link);
    evutil_make_socket_nonblocking(fd);
    bufferevent_setcb(connection->socket, on_input, on_written, on_hangup, connection);
    bufferevent_enable(connection->socket, EV_READ);
    if (is_timed)
        start_timer(connection->timer, REQUEST_TIMEOUT_NS);
}

void connections_add(struct connections *all, int fd, struct peer peer, bool owner)
{
    add(all, fd, peer, owner, !owner);
}

void connections_add_helper(struct connections *all, int fd)
{
    add(all, fd, (struct peer){.uid = geteuid(), .pid = getpid(), .rank = RANK_OPERATOR}, false,
        false);
}

struct connections *connections_new(struct control *control)
{
    struct connections *all = xcalloc(1, sizeof(*all));

    all->control = control;
    TAILQ_INIT(&all->list);
    TAILQ_INIT(&all->guest_queue);
    all->guest_turn = evtimer_new(control->loop, on_guest_turn, all);
    return all;
}

void connections_free(struct connections *all)
{
    if (all == NULL)
        return;
    for (struct connection *at = TAILQ_FIRST(&all->list), *next; at != NULL; at = next) {
        next = TAILQ_NEXT(at, link);
        at->owner = false;
        drop(at);
    }
    event_free(all->guest_turn);
    free(all);
}
