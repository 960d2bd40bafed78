#include "daemon/required_sources.h"

#include "base/clock.h"
#include "base/socket.h"

#include <errno.h>
#include <event2/event.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    LOOKS = 60 /* within the patience */
};

struct required_source {
    const char *key;
    const char *path;             /* NULL if it is not required, or has been usable */
    int (*try)(const char *path); /* 0 or an errno value */
};

struct required_sources {
    struct required_source each[4];
    char token_path[PATH_MAX];
    struct event *timer;
    int64_t patience_ns, deadline_ns;
    struct buffer *error;
};

static int try_socket(const char *path)
{
    int fd = unix_connect(path);

    return fd < 0 ? errno : close(fd);
}

static int try_opening(const char *path, int flags)
{
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC | flags);

    return fd < 0 ? errno : close(fd);
}

static int try_file(const char *path)
{
    return try_opening(path, 0);
}

static int try_folder(const char *path)
{
    return try_opening(path, O_DIRECTORY);
}

static void look(evutil_socket_t fd, short events, void *context)
{
    struct required_sources *sources = context;
    struct timeval delay = clock_timeval(sources->patience_ns / LOOKS);
    bool is_late = clock_now_ns() >= sources->deadline_ns;

    (void)fd;
    (void)events;
    for (size_t i = 0; i < ARRAY_LEN(sources->each); i++) {
        struct required_source *source = &sources->each[i];
        int error = source->path != NULL ? source->try(source->path) : 0;
        if (error == 0) {
            source->path = NULL;
        } else if (!is_late) {
            evtimer_add(sources->timer, &delay);
        } else {
            buffer_printf(sources->error,
                          "enrichment.%s is true, but %s has not been usable for %.10g s: %s; with "
                          "auto, the exporter would keep trying\n",
                          source->key, source->path, to_seconds(sources->patience_ns),
                          strerror(error));
            event_base_loopbreak(event_get_base(sources->timer));
        }
    }
}

struct required_sources *required_sources_new(struct event_base *loop,
                                              const struct serve_options *options,
                                              int64_t patience_ns, struct buffer *error)
{
    struct required_labels required = options->required;

    if (!required.pods && !required.containers && !required.dra && !required.jobs)
        return NULL;
    struct required_sources *sources = xcalloc(1, sizeof(*sources));
    *sources = (struct required_sources){
        .each = {{required.pods ? "kubernetes" : "dra",
                  required.pods || required.dra ? options->cluster.kubelet_socket : NULL,
                  try_socket},
                 {"dra", required.dra ? sources->token_path : NULL, try_file},
                 {"container", required.containers ? options->container_socket : NULL, try_socket},
                 {"hpc_jobs", required.jobs ? options->job_directory : NULL, try_folder}},
        .timer = evtimer_new(loop, look, sources),
        .patience_ns = patience_ns,
        .deadline_ns = clock_now_ns() + patience_ns,
        .error = error};
    snprintf(sources->token_path, sizeof(sources->token_path), "%s/token",
             options->cluster.account_dir);
    evtimer_add(sources->timer, &(struct timeval){0});
    return sources;
}

void required_sources_free(struct required_sources *sources)
{
    if (sources == NULL)
        return;
    event_free(sources->timer);
    free(sources);
}
