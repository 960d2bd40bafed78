#include "http/acceptor.h"

#include "base/clock.h"
#include "base/log.h"

#include <errno.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/listener.h>
#include <stdlib.h>
#include <string.h>

#define ACCEPT_RETRY_NS (100 * MS)

/* Enough to empty the backlog under load, and too few for a flood to evict a request unread. */
enum {
    ACCEPTS_PER_TURN = HTTP_MAX_CLIENTS / 8
};

struct http_acceptor {
    struct http_acceptor *next;
    struct evconnlistener *listener;
    struct event *resume; /* starts accepting again */
    struct newcomer {     /* accepted, and not yet admitted */
        struct bufferevent *stream;
        bool turn_away;
    } newcomers[ACCEPTS_PER_TURN];
    size_t newcomer_count;
    bool accept_failing;
    http_stream_maker *make_stream;
    void *context;
    struct http_acceptor_host host;
};

/* evhttp takes the listener's context for itself, so its error callback has to look ours up. */
static struct http_acceptor *instances;

static void on_resume(evutil_socket_t fd, short events, void *context)
{
    struct http_acceptor *acceptor = context;

    (void)fd;
    (void)events;
    for (size_t i = 0; i < acceptor->newcomer_count; i++) {
        const struct newcomer *newcomer = &acceptor->newcomers[i];
        void *connection = NULL;
        /* libevent 2.1 reveals a new connection only as the context of its stream's callbacks. */
        bufferevent_getcb(newcomer->stream, NULL, NULL, NULL, &connection);
        bufferevent_decref(newcomer->stream);
        if (connection != NULL && newcomer->turn_away)
            evhttp_connection_free(connection);
        else if (connection != NULL)
            acceptor->host.admit(acceptor->host.context, connection);
    }
    acceptor->newcomer_count = 0;
    evconnlistener_enable(acceptor->listener);
}

static struct bufferevent *on_accept(struct event_base *loop, void *context)
{
    struct http_acceptor *acceptor = context;
    struct bufferevent *stream = acceptor->make_stream(loop, acceptor->context);
    bool turn_away = stream == NULL;

    acceptor->accept_failing = false;
    /* Given NULL, evhttp would serve plaintext. This stream is closed before it is ever read. */
    if (turn_away)
        stream = bufferevent_socket_new(loop, -1, 0);
    if (stream == NULL)
        return NULL;
    bufferevent_incref(stream);
    acceptor->newcomers[acceptor->newcomer_count++] = (struct newcomer){stream, turn_away};
    if (acceptor->newcomer_count == ACCEPTS_PER_TURN)
        evconnlistener_disable(acceptor->listener);
    event_active(acceptor->resume, EV_TIMEOUT, 0);
    return stream;
}

static void on_accept_error(struct evconnlistener *listener, void *http)
{
    struct http_acceptor *acceptor = instances;
    struct timeval pause = clock_timeval(ACCEPT_RETRY_NS);
    int cause = errno;

    (void)http;
    while (acceptor->listener != listener)
        acceptor = acceptor->next;
    if (acceptor->newcomer_count > 0)
        return; /* perhaps nobody else is waiting; the next turn tells */
    if ((cause == EMFILE || cause == ENFILE) && acceptor->host.make_room(acceptor->host.context))
        return;
    if (!acceptor->accept_failing)
        log_warn("cannot accept HTTP connections: %s", strerror(cause));
    acceptor->accept_failing = true;
    evconnlistener_disable(listener);
    evtimer_add(acceptor->resume, &pause);
}

struct http_acceptor *http_acceptor_new(struct evhttp *http, struct evconnlistener *listener,
                                        http_stream_maker *make_stream, void *context,
                                        const struct http_acceptor_host *host)
{
    struct http_acceptor *acceptor = xcalloc(1, sizeof(*acceptor));

    acceptor->resume = evtimer_new(evconnlistener_get_base(listener), on_resume, acceptor);
    if (acceptor->resume == NULL) {
        free(acceptor);
        return NULL;
    }
    acceptor->listener = listener;
    acceptor->make_stream = make_stream;
    acceptor->context = context;
    acceptor->host = *host;
    acceptor->next = instances;
    instances = acceptor;
    evhttp_set_bevcb(http, on_accept, acceptor);
    evconnlistener_set_error_cb(listener, on_accept_error);
    return acceptor;
}

void http_acceptor_free(struct http_acceptor *acceptor)
{
    struct http_acceptor **link = &instances;

    while (*link != acceptor)
        link = &(*link)->next;
    *link = acceptor->next;
    for (size_t i = 0; i < acceptor->newcomer_count; i++)
        bufferevent_decref(acceptor->newcomers[i].stream);
    event_free(acceptor->resume);
    free(acceptor);
}
