#include "services/workloads/kubernetes/kubernetes.h"

#include "base/clock.h"
#include "base/log.h"
#include "services/workloads/kubernetes/claims.h"
#include "services/workloads/kubernetes/configmap.h"

#include <errno.h>
#include <event2/event.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* What the thread has left for the loop. Newer news replaces older. */
struct news {
    struct claim_set *claims;
    bool asked_for_counters, got_counters;
    struct buffer counters;
};

struct kubernetes {
    const struct serve_options *options;
    struct kubernetes_listener listener;
    int stop_fd, reload_fd, news_fd;
    struct event *start, *arrival;
    pthread_t thread;
    bool running;
    pthread_mutex_t lock; /* of the news */
    struct news news;
};

static void post_claims(struct kubernetes *kubernetes, const struct claims *claims)
{
    struct claim_set *described = claims_describe(claims);

    pthread_mutex_lock(&kubernetes->lock);
    claim_set_release(kubernetes->news.claims);
    kubernetes->news.claims = described;
    pthread_mutex_unlock(&kubernetes->lock);
    eventfd_write(kubernetes->news_fd, 1);
}

static void post_counters(struct kubernetes *kubernetes)
{
    struct buffer text = {0};
    bool found = configmap_fetch(&kubernetes->options->cluster, kubernetes->stop_fd, &text);

    pthread_mutex_lock(&kubernetes->lock);
    buffer_free(&kubernetes->news.counters);
    kubernetes->news.counters = text;
    kubernetes->news.asked_for_counters = true;
    kubernetes->news.got_counters = found;
    pthread_mutex_unlock(&kubernetes->lock);
    eventfd_write(kubernetes->news_fd, 1);
}

static void *run(void *argument)
{
    struct kubernetes *kubernetes = argument;
    const struct serve_options *options = kubernetes->options;
    struct claims *claims = options->kubernetes ? claims_new(options, kubernetes->stop_fd) : NULL;
    struct pollfd fds[] = {{kubernetes->stop_fd, POLLIN, 0}, {kubernetes->reload_fd, POLLIN, 0}};

    while (fds[0].revents == 0) {
        eventfd_t count;
        bool reload = eventfd_read(kubernetes->reload_fd, &count) == 0;

        /* Posted at once, so that a pod's name does not wait for the API server. */
        if (claims != NULL && claims_ask_kubelet(claims))
            post_claims(kubernetes, claims);
        if (claims != NULL && claims_ask_api_server(claims, reload))
            post_claims(kubernetes, claims);
        if (reload && options->cluster.configmap != NULL)
            post_counters(kubernetes);
        poll(fds, ARRAY_LEN(fds), claims != NULL ? (int)(claims_period_ns(claims) / MS) : -1);
    }
    claims_free(claims);
    return NULL;
}

static void on_news(int fd, short what, void *argument)
{
    struct kubernetes *kubernetes = argument;
    const struct kubernetes_listener *listener = &kubernetes->listener;
    eventfd_t count;

    (void)what;
    eventfd_read(fd, &count);
    pthread_mutex_lock(&kubernetes->lock);
    struct news news = kubernetes->news;
    kubernetes->news = (struct news){0};
    pthread_mutex_unlock(&kubernetes->lock);

    if (news.claims != NULL)
        listener->on_claims(listener->context, news.claims);
    if (news.asked_for_counters)
        listener->on_counters(listener->context,
                              news.got_counters
                                  ? configmap_parse(&kubernetes->options->cluster, &news.counters)
                                  : NULL);
    buffer_free(&news.counters);
}

/* Capabilities belong to a thread, so it starts from the loop, by when they have been dropped. */
static void on_start(int fd, short what, void *argument)
{
    struct kubernetes *kubernetes = argument;
    sigset_t all;
    sigset_t previous;

    (void)fd;
    (void)what;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    int failure = pthread_create(&kubernetes->thread, NULL, run, kubernetes);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    kubernetes->running = failure == 0;
    if (failure != 0)
        log_error("nothing is read from Kubernetes: cannot start a thread: %s", strerror(failure));
}

struct kubernetes *kubernetes_new(struct event_base *loop, const struct serve_options *options,
                                  const struct kubernetes_listener *listener)
{
    if (!options->kubernetes && options->cluster.configmap == NULL)
        return NULL;

    struct kubernetes *kubernetes = xcalloc(1, sizeof(*kubernetes));
    kubernetes->options = options;
    kubernetes->listener = *listener;
    pthread_mutex_init(&kubernetes->lock, NULL);
    kubernetes->stop_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    kubernetes->reload_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    kubernetes->news_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    kubernetes->start = evtimer_new(loop, on_start, kubernetes);
    kubernetes->arrival =
        event_new(loop, kubernetes->news_fd, EV_READ | EV_PERSIST, on_news, kubernetes);
    if (kubernetes->stop_fd < 0 || kubernetes->reload_fd < 0 || kubernetes->news_fd < 0) {
        log_error("nothing is read from Kubernetes: eventfd: %s", strerror(errno));
        return kubernetes;
    }
    event_add(kubernetes->arrival, NULL);
    event_active(kubernetes->start, EV_TIMEOUT, 0);
    return kubernetes;
}

void kubernetes_free(struct kubernetes *kubernetes)
{
    if (kubernetes == NULL)
        return;
    eventfd_write(kubernetes->stop_fd, 1);
    if (kubernetes->running)
        pthread_join(kubernetes->thread, NULL);
    event_free(kubernetes->start);
    event_free(kubernetes->arrival);
    close(kubernetes->stop_fd);
    close(kubernetes->reload_fd);
    close(kubernetes->news_fd);
    pthread_mutex_destroy(&kubernetes->lock);
    claim_set_release(kubernetes->news.claims);
    buffer_free(&kubernetes->news.counters);
    free(kubernetes);
}

void kubernetes_reload(struct kubernetes *kubernetes)
{
    if (kubernetes != NULL)
        eventfd_write(kubernetes->reload_fd, 1);
}
