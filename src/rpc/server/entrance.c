#include "rpc/server/entrance.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/trouble.h"
#include "rpc/client/client.h"
#include "rpc/server/listener.h"
#include "rpc/server/socket_note.h"

#include <errno.h>
#include <event2/event.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <sys/socket.h>
#include <unistd.h>

#define ACCEPT_REST_NS (100 * MS)

struct entrance {
    struct event_base *loop;
    struct entrance_user user;
    char *wanted;       /* or NULL */
    char *state_folder; /* or NULL */
    int note_fd;
    struct listener listener;
    struct retry retry;
    struct event *timer;   /* ends a rest, or with no listener brings the next try */
    struct event *arrival; /* NULL with no listener */
    struct event *removal; /* of the socket's file; or NULL */
};

static void start_timer(struct entrance *entrance, int64_t duration_ns)
{
    struct timeval wait = clock_timeval(duration_ns);

    evtimer_add(entrance->timer, &wait);
}

static void on_arrival(evutil_socket_t listening, short events, void *context)
{
    struct entrance *entrance = context;
    int fd = accept4(listening, NULL, NULL, SOCK_CLOEXEC);

    (void)events;
    if (fd >= 0) {
        entrance->user.on_client(entrance->user.context, fd);
    } else if (errno != EAGAIN && errno != EINTR && errno != ECONNABORTED) {
        /* Out of descriptors, the listener stays readable and would spin the loop. */
        event_del(entrance->arrival);
        start_timer(entrance, ACCEPT_REST_NS);
    }
}

static void stop_listening(struct entrance *entrance)
{
    if (entrance->arrival != NULL)
        event_free(entrance->arrival);
    listener_close(&entrance->listener);
    if (entrance->removal != NULL) {
        int fd = event_get_fd(entrance->removal);
        event_free(entrance->removal);
        close(fd);
    }
    entrance->arrival = entrance->removal = NULL;
}

static void on_file_change(evutil_socket_t fd, short events, void *context)
{
    struct entrance *entrance = context;
    char ignored[256];

    (void)events;
    if (read(fd, ignored, sizeof(ignored)) <= 0 || listener_is_in_place(&entrance->listener))
        return;
    log_warn("the control socket %s has been removed", entrance->listener.path);
    stop_listening(entrance);
    /* Whoever removes its folder would fail on finding the socket back. */
    start_timer(entrance, SECOND);
}

static void watch_file(struct entrance *entrance)
{
    int fd = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);

    if (fd < 0)
        return;
    inotify_add_watch(fd, entrance->listener.path, IN_ATTRIB | IN_MOVE_SELF | IN_DONT_FOLLOW);
    entrance->removal =
        event_new(entrance->loop, fd, EV_READ | EV_PERSIST, on_file_change, entrance);
    event_add(entrance->removal, NULL);
}

static void withdraw_note(struct entrance *entrance)
{
    socket_note_withdraw(entrance->state_folder, entrance->note_fd);
    entrance->note_fd = -1;
}

/* Not at the first try, which is made with capabilities and before there is a state folder. */
static void post_note(struct entrance *entrance, const char *cause, bool is_news)
{
    if (is_news)
        withdraw_note(entrance);
    if (entrance->note_fd < 0 && entrance->state_folder != NULL && entrance->retry.since_ns != 0)
        entrance->note_fd = socket_note_post(entrance->state_folder, cause);
}

static void try_later(struct entrance *entrance, const char *cause)
{
    struct buffer text = {0};
    int64_t now_ns = clock_now_ns();

    buffer_printf(&text, "running without a control socket: %s", cause);
    bool is_news = trouble_set(TROUBLE_CONTROL_SOCKET, text.data);
    if (is_news)
        log_warn("%s", text.data);
    post_note(entrance, cause, is_news);
    buffer_free(&text);
    retry_note_failure(&entrance->retry, entrance->listener.taken, now_ns);
    start_timer(entrance, retry_delay_ns(&entrance->retry, now_ns));
}

static bool has_left(const char *path)
{
    struct client client;
    enum client_outcome outcome = client_connect_lasting(&client, path);

    client_close(&client);
    return outcome == CLIENT_NO_ENGINE;
}

static void start_accepting(struct entrance *entrance)
{
    const struct listener *listener = &entrance->listener;

    entrance->retry = (struct retry){0};
    entrance->arrival =
        event_new(entrance->loop, listener->fd, EV_READ | EV_PERSIST, on_arrival, entrance);
    event_add(entrance->arrival, NULL);
    watch_file(entrance);
    withdraw_note(entrance);
    trouble_set(TROUBLE_CONTROL_SOCKET, NULL);
    log_info("the control socket is %s", listener->path);
}

static bool start_listening(struct entrance *entrance, bool may_wait)
{
    struct listener *listener = &entrance->listener;
    struct buffer error = {0};
    bool opened = listener_open(listener, entrance->wanted, &entrance->retry, &error);

    if (!opened && may_wait && listener->taken && has_left(listener->path)) {
        buffer_clear(&error);
        opened = listener_open(listener, entrance->wanted, &entrance->retry, &error);
    }
    if (!opened)
        try_later(entrance, error.data);
    buffer_free(&error);
    if (opened)
        start_accepting(entrance);
    return opened;
}

static void on_timer(evutil_socket_t fd, short events, void *context)
{
    struct entrance *entrance = context;

    (void)fd;
    (void)events;
    if (entrance->arrival != NULL)
        event_add(entrance->arrival, NULL);
    else if (start_listening(entrance, false))
        entrance->user.on_late_opening(entrance->user.context);
}

static struct entrance *make_entrance(struct event_base *loop, const char *path,
                                      const char *state_folder, const struct entrance_user *user)
{
    struct entrance *entrance = xcalloc(1, sizeof(*entrance));

    entrance->loop = loop;
    entrance->user = *user;
    entrance->wanted = path != NULL ? xstrdup(path) : NULL;
    entrance->state_folder = state_folder != NULL ? xstrdup(state_folder) : NULL;
    entrance->note_fd = -1;
    entrance->timer = evtimer_new(loop, on_timer, entrance);
    return entrance;
}

struct entrance *entrance_new(struct event_base *loop, const char *path, const char *state_folder,
                              const struct entrance_user *user)
{
    struct entrance *entrance = make_entrance(loop, path, state_folder, user);

    start_listening(entrance, true);
    return entrance;
}

struct entrance *entrance_adopt(struct event_base *loop, const struct listener *listener,
                                const char *state_folder, const struct entrance_user *user)
{
    struct entrance *entrance = make_entrance(loop, listener->wanted, state_folder, user);

    entrance->listener = *listener;
    start_accepting(entrance);
    return entrance;
}

void entrance_free(struct entrance *entrance)
{
    if (entrance == NULL)
        return;
    stop_listening(entrance);
    event_free(entrance->timer);
    withdraw_note(entrance);
    free(entrance->state_folder);
    free(entrance->wanted);
    free(entrance);
}

void entrance_try_again(struct entrance *entrance)
{
    if (entrance == NULL || entrance->arrival != NULL)
        return;
    entrance->retry = (struct retry){0};
    start_timer(entrance, 0);
}

void entrance_echo_trouble(const char *state_folder)
{
    struct buffer text = {0};

    buffer_add(&text, "the node's engine is running without a control socket: ");
    if (state_folder != NULL && socket_note_read(state_folder, &text))
        trouble_set(TROUBLE_CONTROL_SOCKET, text.data);
    buffer_free(&text);
}

bool entrance_is_at(const struct entrance *entrance, const char *path)
{
    return entrance != NULL && listener_is_at(&entrance->listener, path);
}

const char *entrance_path(const struct entrance *entrance)
{
    return entrance != NULL && entrance->arrival != NULL ? entrance->listener.path : NULL;
}
