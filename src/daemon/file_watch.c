#include "daemon/file_watch.h"

#include "base/clock.h"
#include "base/util.h"

#include <event2/event.h>
#include <libgen.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#define SETTLING_NS (200 * MS)
#define POLLING_NS (2 * SECOND)
#define CHANGES                                                                          \
    (IN_CLOSE_WRITE | IN_MOVED_TO | IN_CREATE | IN_DELETE | IN_ATTRIB | IN_DELETE_SELF | \
     IN_MOVE_SELF)

struct file_watch {
    char *path;
    struct stat seen, settling;
    int inotify;
    struct event *readable, *timer;
    void (*on_change)(void *context);
    void *context;
};

static bool same_version(const struct stat *a, const struct stat *b)
{
    return a->st_ino == b->st_ino && a->st_size == b->st_size &&
           a->st_ctim.tv_sec == b->st_ctim.tv_sec && a->st_ctim.tv_nsec == b->st_ctim.tv_nsec;
}

static void look_again_in(struct file_watch *watch, int64_t delay_ns)
{
    struct timeval delay = clock_timeval(delay_ns);

    evtimer_add(watch->timer, &delay);
}

/* The file's own watch follows links, and has to be renewed when the file is replaced. */
static void subscribe(struct file_watch *watch)
{
    char *copy = xstrdup(watch->path);

    if (inotify_add_watch(watch->inotify, dirname(copy), CHANGES) < 0 ||
        inotify_add_watch(watch->inotify, watch->path, CHANGES | IN_MODIFY) < 0)
        look_again_in(watch, POLLING_NS);
    free(copy);
}

static void look(int fd, short what, void *argument)
{
    struct file_watch *watch = argument;
    struct stat now = {0};

    (void)fd;
    (void)what;
    subscribe(watch);
    if (stat(watch->path, &now) != 0 || same_version(&now, &watch->seen))
        return;
    /* A file that is still being written would load as a shorter one. */
    if (!same_version(&now, &watch->settling)) {
        watch->settling = now;
        look_again_in(watch, SETTLING_NS);
        return;
    }
    watch->seen = now;
    watch->on_change(watch->context);
}

static void on_events(int fd, short what, void *argument)
{
    struct file_watch *watch = argument;
    char events[4096];

    (void)what;
    if (read(fd, events, sizeof(events)) > 0 && !evtimer_pending(watch->timer, NULL))
        look_again_in(watch, SETTLING_NS / 4);
}

struct file_watch *file_watch_new(struct event_base *loop, const char *path,
                                  void (*on_change)(void *context), void *context)
{
    struct file_watch *watch = xcalloc(1, sizeof(*watch));

    watch->path = xstrdup(path);
    watch->on_change = on_change;
    watch->context = context;
    watch->timer = evtimer_new(loop, look, watch);
    watch->inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    if (watch->inotify >= 0) {
        watch->readable = event_new(loop, watch->inotify, EV_READ | EV_PERSIST, on_events, watch);
        event_add(watch->readable, NULL);
    }
    stat(path, &watch->seen);
    subscribe(watch);
    return watch;
}

void file_watch_free(struct file_watch *watch)
{
    if (watch == NULL)
        return;
    if (watch->inotify >= 0) {
        event_free(watch->readable);
        close(watch->inotify);
    }
    event_free(watch->timer);
    free(watch->path);
    free(watch);
}
