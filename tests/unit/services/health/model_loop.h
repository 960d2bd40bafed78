/* Simulated clocks, and an event loop on them that takes libevent's place when this is linked. */
#pragma once

#include "base/clock.h"
#include "base/util.h"

#include <event2/event.h>
#include <stdlib.h>
#include <sys/queue.h>
#include <time.h>

/* A timer fires a little late, so replies that come together share a turn as they really do. */
#define TIMER_SLACK_NS (30 * MS / 1000)

struct event {
    event_callback_fn callback;
    void *context;
    int fd;
    const int64_t *stopped_until_ns; /* of the process that it runs in */
    int64_t due_ns;
    bool is_queued, awaits_fd;
    TAILQ_ENTRY(event) queue;
    LIST_ENTRY(event) with_fd;
};

static struct {
    int64_t now_ns, wall_offset_ns;
    int64_t engine_stopped_until_ns;
    TAILQ_HEAD(, event) queue;
    LIST_HEAD(, event) with_fd;
} loop = {.queue = TAILQ_HEAD_INITIALIZER(loop.queue)};

/* No two readings are the same, as on a real clock. */
int64_t clock_now_ns(void)
{
    return ++loop.now_ns;
}

int64_t clock_wall_ns(void)
{
    return loop.now_ns + loop.wall_offset_ns;
}

void clock_sleep_ns(int64_t duration_ns)
{
    abort(); /* only workers may sleep */
}

struct timeval clock_timeval(int64_t duration_ns)
{
    int64_t us = duration_ns > 0 ? duration_ns / 1000 + 1 : 0;

    return (struct timeval){us / 1000000, us % 1000000};
}

static void loop_cancel(struct event *event)
{
    if (event->is_queued)
        TAILQ_REMOVE(&loop.queue, event, queue);
    event->is_queued = false;
}

static void loop_plan(struct event *event, int64_t due_ns)
{
    struct event *later;

    loop_cancel(event);
    event->due_ns = due_ns;
    event->is_queued = true;
    TAILQ_FOREACH(later, &loop.queue, queue) {
        if (later->due_ns > due_ns) {
            TAILQ_INSERT_BEFORE(later, event, queue);
            return;
        }
    }
    TAILQ_INSERT_TAIL(&loop.queue, event, queue);
}

static int64_t loop_next_ns(void)
{
    return TAILQ_EMPTY(&loop.queue) ? NEVER : TAILQ_FIRST(&loop.queue)->due_ns;
}

/* Runs the first event, or puts it off while its process is stopped. */
static void loop_step(void)
{
    struct event *event = TAILQ_FIRST(&loop.queue);

    loop.now_ns = max_i64(loop.now_ns, event->due_ns);
    loop_cancel(event);
    if (event->stopped_until_ns != NULL && *event->stopped_until_ns > loop.now_ns)
        loop_plan(event, *event->stopped_until_ns);
    else
        event->callback(event->fd, 0, event->context);
}

/* The engine's event on the descriptor, or NULL. */
static struct event *loop_reader_of(int fd)
{
    struct event *event;

    LIST_FOREACH(event, &loop.with_fd, with_fd) {
        if (event->fd == fd && event->awaits_fd)
            return event;
    }
    return NULL;
}

struct event *event_new(struct event_base *base, evutil_socket_t fd, short what,
                        event_callback_fn callback, void *context)
{
    struct event *event = xcalloc(1, sizeof(*event));

    *event = (struct event){callback, context, fd, &loop.engine_stopped_until_ns};
    if (fd >= 0)
        LIST_INSERT_HEAD(&loop.with_fd, event, with_fd);
    return event;
}

int event_add(struct event *event, const struct timeval *delay)
{
    if (delay == NULL)
        event->awaits_fd = true;
    else
        loop_plan(event,
                  loop.now_ns + delay->tv_sec * SECOND + delay->tv_usec * 1000 + TIMER_SLACK_NS);
    return 0;
}

int event_pending(const struct event *event, short what, struct timeval *due)
{
    return event->is_queued;
}

void event_free(struct event *event)
{
    loop_cancel(event);
    if (event->fd >= 0)
        LIST_REMOVE(event, with_fd);
    free(event);
}
