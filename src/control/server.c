#include "control/server.h"

#include "base/clock.h"
#include "base/log.h"
#include "control/connections.h"
#include "control/listener.h"

#include <errno.h>
#include <event2/event.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define ACCEPT_REST_NS (100 * MS)

struct control_server {
    struct control control;
    struct connections *connections;
    struct listener listener;
    struct event *arrival, *rest; /* NULL with no listener */
    gid_t group;
};

static void on_rested(evutil_socket_t fd, short events, void *context)
{
    struct control_server *server = context;

    (void)fd;
    (void)events;
    event_add(server->arrival, NULL);
}

static void on_arrival(evutil_socket_t listening, short events, void *context)
{
    struct control_server *server = context;
    int fd = accept4(listening, NULL, NULL, SOCK_CLOEXEC);

    (void)events;
    if (fd >= 0) {
        connections_add(server->connections, fd, peer_identify(fd, server->group), false);
    } else if (errno != EAGAIN && errno != EINTR && errno != ECONNABORTED) {
        /* Out of descriptors, the listener stays readable and would spin the loop. */
        struct timeval wait = clock_timeval(ACCEPT_REST_NS);
        event_del(server->arrival);
        evtimer_add(server->rest, &wait);
    }
}

static void start_listening(struct control_server *server, const char *path)
{
    struct event_base *loop = server->control.loop;
    struct buffer error = {0};

    if (!listener_open(&server->listener, path, &error)) {
        log_warn("running without a control socket: %s", error.data);
        buffer_free(&error);
        return;
    }
    server->rest = evtimer_new(loop, on_rested, server);
    server->arrival =
        event_new(loop, server->listener.fd, EV_READ | EV_PERSIST, on_arrival, server);
    event_add(server->arrival, NULL);
    log_info("the control socket is %s", server->listener.path);
}

struct control_server *control_server_new(struct event_base *loop, struct engine *engine,
                                          const struct control_settings *settings,
                                          struct buffer *error)
{
    gid_t group = NO_GROUP;

    if (settings->group != NULL && !group_find(settings->group, &group)) {
        buffer_printf(error, "--control-group: there is no group \"%s\"", settings->group);
        return NULL;
    }
    /* libevent writes without MSG_NOSIGNAL. */
    signal(SIGPIPE, SIG_IGN);

    struct control_server *server = xcalloc(1, sizeof(*server));
    server->control = (struct control){.loop = loop,
                                       .engine = engine,
                                       .holds = holds_new(loop, engine),
                                       .faults = settings->faults};
    server->connections = connections_new(&server->control);
    server->group = group;
    if (settings->path == NULL || strcmp(settings->path, SOCKET_NONE) != 0)
        start_listening(server, settings->path);
    return server;
}

void control_server_free(struct control_server *server)
{
    if (server == NULL)
        return;
    if (server->arrival != NULL) {
        event_free(server->arrival);
        event_free(server->rest);
        listener_close(&server->listener);
    }
    connections_free(server->connections);
    holds_free(server->control.holds);
    free(server);
}

struct control *control_server_shared(struct control_server *server)
{
    return &server->control;
}

const char *control_server_path(const struct control_server *server)
{
    return server->arrival != NULL ? server->listener.path : NULL;
}

void control_server_keep(struct control_server *server, struct records *records)
{
    server->control.records = records;
}

void control_server_adopt(struct control_server *server, int fd)
{
    struct peer parent = {.uid = geteuid(), .pid = getppid(), .rank = RANK_OPERATOR};

    connections_add(server->connections, fd, parent, true);
}
