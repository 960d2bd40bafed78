#include "services/workloads/job_files.h"

#include "base/clock.h"
#include "base/log.h"

#include <event2/event.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

#define SETTLING_NS (50 * MS)
#define POLLING_NS (2 * SECOND)
#define RECHECK_NS (30 * SECOND) /* for what inotify misses, such as a new mount */
#define CHANGES \
    (IN_MODIFY | IN_MOVE | IN_CREATE | IN_DELETE | IN_ATTRIB | IN_DELETE_SELF | IN_MOVE_SELF)

struct job_files {
    char *path;
    struct job_limits limits;
    int inotify;
    struct event *readable, *timer, *settled;
    struct buffer logged; /* the problems of the last scan */
    void (*take)(void *context, struct claim_set *claims);
    void *context;
};

static void look(int fd, short what, void *argument)
{
    struct job_files *files = argument;
    struct buffer problems = {0};
    bool watched = inotify_add_watch(files->inotify, files->path, CHANGES | IN_ONLYDIR) >= 0;
    struct timeval delay = clock_timeval(watched ? RECHECK_NS : POLLING_NS);

    (void)fd;
    (void)what;
    evtimer_add(files->timer, &delay);
    struct claim_set *claims = job_folder_read(files->path, files->limits, &problems);
    if (problems.length > 0 &&
        (files->logged.length == 0 || strcmp(problems.data, files->logged.data) != 0))
        log_lines(LEVEL_WARN, problems.data);
    buffer_free(&files->logged);
    files->logged = problems;
    files->take(files->context, claims);
}

static void on_events(int fd, short what, void *argument)
{
    struct job_files *files = argument;
    struct timeval delay = clock_timeval(SETTLING_NS);
    char events[4096];

    (void)what;
    if (read(fd, events, sizeof(events)) > 0 && !evtimer_pending(files->settled, NULL))
        evtimer_add(files->settled, &delay);
}

struct job_files *job_files_new(struct event_base *loop, const char *path, struct job_limits limits,
                                void (*take)(void *context, struct claim_set *claims),
                                void *context)
{
    struct job_files *files = xcalloc(1, sizeof(*files));

    files->path = xstrdup(path);
    files->limits = limits;
    files->take = take;
    files->context = context;
    files->timer = evtimer_new(loop, look, files);
    files->settled = evtimer_new(loop, look, files);
    files->inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    if (files->inotify >= 0) {
        files->readable = event_new(loop, files->inotify, EV_READ | EV_PERSIST, on_events, files);
        event_add(files->readable, NULL);
    }
    look(-1, 0, files);
    return files;
}

void job_files_free(struct job_files *files)
{
    if (files == NULL)
        return;
    if (files->inotify >= 0) {
        event_free(files->readable);
        close(files->inotify);
    }
    event_free(files->timer);
    event_free(files->settled);
    buffer_free(&files->logged);
    free(files->path);
    free(files);
}
