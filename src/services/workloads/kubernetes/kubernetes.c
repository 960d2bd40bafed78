#include "services/workloads/kubernetes/kubernetes.h"

#include "base/clock.h"
#include "base/log.h"
#include "services/workloads/background.h"
#include "services/workloads/kubernetes/claims.h"
#include "services/workloads/kubernetes/configmap.h"

#include <errno.h>
#include <poll.h>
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
    int reload_fd;
    struct background *thread;
    struct news news;
};

static void post_claims(struct kubernetes *kubernetes, const struct claims *claims)
{
    struct claim_set *described = claims_describe(claims);

    background_lock(kubernetes->thread);
    claim_set_release(kubernetes->news.claims);
    kubernetes->news.claims = described;
    background_unlock(kubernetes->thread);
    background_announce(kubernetes->thread);
}

static void post_counters(struct kubernetes *kubernetes, int stop_fd)
{
    struct buffer text = {0};
    bool found = configmap_fetch(&kubernetes->options->cluster, stop_fd, &text);

    background_lock(kubernetes->thread);
    buffer_free(&kubernetes->news.counters);
    kubernetes->news.counters = text;
    kubernetes->news.asked_for_counters = true;
    kubernetes->news.got_counters = found;
    background_unlock(kubernetes->thread);
    background_announce(kubernetes->thread);
}

static void run(void *argument, int stop_fd)
{
    struct kubernetes *kubernetes = argument;
    const struct serve_options *options = kubernetes->options;
    struct claims *claims = options->kubernetes ? claims_new(options, stop_fd) : NULL;
    struct pollfd fds[] = {{stop_fd, POLLIN, 0}, {kubernetes->reload_fd, POLLIN, 0}};

    while (fds[0].revents == 0) {
        eventfd_t count;
        bool reload = eventfd_read(kubernetes->reload_fd, &count) == 0;

        /* Posted at once, so that a pod's name does not wait for the API server. */
        if (claims != NULL && claims_ask_kubelet(claims))
            post_claims(kubernetes, claims);
        if (claims != NULL && claims_ask_api_server(claims, reload))
            post_claims(kubernetes, claims);
        if (reload && options->cluster.configmap != NULL)
            post_counters(kubernetes, stop_fd);
        poll(fds, ARRAY_LEN(fds), claims != NULL ? (int)(claims_period_ns(claims) / MS) : -1);
    }
    claims_free(claims);
}

static void on_news(void *argument)
{
    struct kubernetes *kubernetes = argument;
    const struct kubernetes_listener *listener = &kubernetes->listener;

    background_lock(kubernetes->thread);
    struct news news = kubernetes->news;
    kubernetes->news = (struct news){0};
    background_unlock(kubernetes->thread);

    if (news.claims != NULL)
        listener->on_claims(listener->context, news.claims);
    if (news.asked_for_counters)
        listener->on_counters(listener->context,
                              news.got_counters
                                  ? configmap_parse(&kubernetes->options->cluster, &news.counters)
                                  : NULL);
    buffer_free(&news.counters);
}

struct kubernetes *kubernetes_new(struct event_base *loop, const struct serve_options *options,
                                  const struct kubernetes_listener *listener)
{
    if (!options->kubernetes && options->cluster.configmap == NULL)
        return NULL;

    struct kubernetes *kubernetes = xcalloc(1, sizeof(*kubernetes));
    kubernetes->options = options;
    kubernetes->listener = *listener;
    kubernetes->reload_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (kubernetes->reload_fd < 0)
        log_error("a reload will not read from Kubernetes: eventfd: %s", strerror(errno));
    kubernetes->thread =
        background_new(loop, (struct background_work){"Kubernetes", run, on_news, kubernetes});
    return kubernetes;
}

void kubernetes_free(struct kubernetes *kubernetes)
{
    if (kubernetes == NULL)
        return;
    background_free(kubernetes->thread);
    close(kubernetes->reload_fd);
    claim_set_release(kubernetes->news.claims);
    buffer_free(&kubernetes->news.counters);
    free(kubernetes);
}

void kubernetes_reload(struct kubernetes *kubernetes)
{
    if (kubernetes != NULL)
        eventfd_write(kubernetes->reload_fd, 1);
}
