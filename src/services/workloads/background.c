#include "services/workloads/background.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/util.h"

#include <errno.h>
#include <event2/event.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

struct background {
    struct background_work work;
    int stop_fd, news_fd;
    struct event *start, *arrival;
    pthread_t thread;
    bool running;
    pthread_mutex_t lock;
};

static void *run(void *argument)
{
    struct background *background = argument;

    background->work.run(background->work.context, background->stop_fd);
    return NULL;
}

static void on_news(int fd, short what, void *argument)
{
    struct background *background = argument;
    eventfd_t count;

    (void)what;
    eventfd_read(fd, &count);
    background->work.on_news(background->work.context);
}

/* Capabilities belong to a thread, so it starts from the loop, by when they have been dropped. */
static void on_start(int fd, short what, void *argument)
{
    struct background *background = argument;
    sigset_t all;
    sigset_t previous;

    (void)fd;
    (void)what;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    int failure = pthread_create(&background->thread, NULL, run, background);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    background->running = failure == 0;
    if (failure != 0)
        log_error("nothing is read from %s: cannot start a thread: %s", background->work.source,
                  strerror(failure));
}

struct background *background_new(struct event_base *loop, struct background_work work)
{
    struct background *background = xcalloc(1, sizeof(*background));

    background->work = work;
    pthread_mutex_init(&background->lock, NULL);
    background->stop_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    background->news_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    background->start = evtimer_new(loop, on_start, background);
    background->arrival =
        event_new(loop, background->news_fd, EV_READ | EV_PERSIST, on_news, background);
    if (background->stop_fd < 0 || background->news_fd < 0) {
        log_error("nothing is read from %s: eventfd: %s", work.source, strerror(errno));
        return background;
    }
    event_add(background->arrival, NULL);
    event_active(background->start, EV_TIMEOUT, 0);
    return background;
}

void background_free(struct background *background)
{
    eventfd_write(background->stop_fd, 1);
    if (background->running)
        pthread_join(background->thread, NULL);
    event_free(background->start);
    event_free(background->arrival);
    close(background->stop_fd);
    close(background->news_fd);
    pthread_mutex_destroy(&background->lock);
    free(background);
}

bool background_is_stopping(int stop_fd, int64_t wait_ns)
{
    return poll(&(struct pollfd){stop_fd, POLLIN, 0}, 1, (int)(wait_ns / MS)) > 0;
}

void background_lock(struct background *background)
{
    pthread_mutex_lock(&background->lock);
}

void background_unlock(struct background *background)
{
    pthread_mutex_unlock(&background->lock);
}

void background_announce(struct background *background)
{
    eventfd_write(background->news_fd, 1);
}
