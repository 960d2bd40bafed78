#include "sources/nvidia/xid/kernel_log.h"

#include <errno.h>
#include <event2/event.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "sources/nvidia/xid/line_reader.h"

#define UNWATCHED_POLL_NS SECOND
#define WATCHED_POLL_NS (10 * SECOND) /* inotify misses other machines' writes */
#define REOPEN_RETRY_NS (30 * SECOND)
#define KMSG_DEVICE makedev(1, 11)

enum {
    STEPS_PER_TURN = 256 /* each is one read, one line or one Xid */
};

struct log_source {
    int fd;
    int watch;
    struct stat identity;
};

static const struct log_source no_source = {.fd = -1, .watch = -1};

struct kernel_log {
    struct event_base *loop;
    char *path;
    struct kernel_log_client client;
    struct event *timer, *readable, *notified;
    int inotify_fd, folder_watch;
    struct log_source current;
    struct log_source next; /* after a rotation, until its writer moves over */
    bool awaits_first;      /* the file that was there at the start is yet to be opened */
    bool reads_rotated;     /* `current` is FILE.1, and the backlog goes on in `next` */
    struct backlog backlog;
    struct stat asked_for;
    int64_t ask_again_ns;
    struct line_reader reader;
    struct xid_parser parser;
    struct xid_line undelivered;
};

static bool same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static void wake_after(struct kernel_log *log, int64_t delay_ns)
{
    struct timeval delay = clock_timeval(delay_ns);

    evtimer_add(log->timer, &delay);
}

static void close_source(struct kernel_log *log, struct log_source *source)
{
    if (source->watch >= 0)
        inotify_rm_watch(log->inotify_fd, source->watch);
    if (source->fd >= 0)
        close(source->fd);
    *source = no_source;
}

static void watch_folder(struct kernel_log *log)
{
    char *path = xstrdup(log->path);

    log->folder_watch = inotify_add_watch(log->inotify_fd, dirname(path), IN_CREATE | IN_MOVED_TO);
    free(path);
}

/* A logger goes on writing to a rotated file until it is told, so an empty successor waits. */
static bool next_has_begun(const struct kernel_log *log)
{
    struct stat now;

    return log->next.fd >= 0 && (log->current.fd < 0 || fstat(log->next.fd, &now) != 0 ||
                                 !S_ISREG(now.st_mode) || now.st_size > 0);
}

static void ask_if_replaced(struct kernel_log *log)
{
    const struct log_source *newest = log->next.fd >= 0 ? &log->next : &log->current;
    struct stat found = {0};

    /* A path that we may not look at is asked for now and then: the opener may have more rights. */
    if (stat(log->path, &found) != 0 && errno == ENOENT) {
        log->awaits_first = false;
        log->asked_for = found;
        return;
    }
    if (newest->fd >= 0 && same_file(&found, &newest->identity))
        return;
    if (same_file(&found, &log->asked_for) && clock_now_ns() < log->ask_again_ns)
        return;
    log->asked_for = found;
    log->ask_again_ns = clock_now_ns() + REOPEN_RETRY_NS;
    log->client.on_reopen(log->client.context);
}

static void take_line(struct kernel_log *log, size_t length)
{
    struct xid_line *line = &log->undelivered;
    const char *text = log->reader.line;

    if (!backlog_is_unread(&log->backlog, &log->reader, length) ||
        !xid_parser_feed(&log->parser, text, length, backlog_line_time_ns(&log->backlog), line) ||
        !backlog_admits(&log->backlog, line))
        line->times = 0;
}

/* A command that is about to end cannot wait for the last line's newline. */
static enum line_result next_line(struct kernel_log *log, size_t *length)
{
    enum line_result result = line_reader_next(&log->reader, length);

    if (result == LINE_AT_END && log->backlog.is_being_read && log->backlog.start.trusts_file)
        return line_reader_finish(&log->reader, length);
    return result;
}

/* LINE_AGAIN if the turn ended with work left. */
static enum line_result read_turn(struct kernel_log *log)
{
    struct xid_line *line = &log->undelivered;
    enum line_result result = LINE_AGAIN;
    bool has_news = false;
    size_t length;

    backlog_notice_truncation(&log->backlog, log->current.fd);
    for (int step = 0; step < STEPS_PER_TURN && result == LINE_AGAIN; step++) {
        if (line->times > 0) {
            line->times--;
            line->xid.wall_ns = clock_wall_ns() - (clock_now_ns() - line->xid.at_ns);
            log->client.on_line(log->client.context, line);
            has_news = true;
        } else if ((result = next_line(log, &length)) == LINE_READY) {
            take_line(log, length);
            result = LINE_AGAIN;
        }
    }
    if (result != LINE_AGAIN && log->reads_rotated)
        log->reads_rotated = next_has_begun(log);
    if (result != LINE_AGAIN && log->backlog.is_being_read && !log->reads_rotated) {
        log->backlog.is_being_read = false;
        has_news = true;
    }
    if (has_news)
        log->client.on_read(log->client.context);
    return result;
}

static void on_wake(evutil_socket_t fd, short what, void *context);

static void switch_to_next(struct kernel_log *log)
{
    bool is_file = S_ISREG(log->next.identity.st_mode);

    if (log->reads_rotated)
        backlog_go_on(&log->backlog, log->next.fd);
    if (is_file && S_ISREG(log->current.identity.st_mode) && !log->reads_rotated)
        line_reader_move(&log->reader, log->next.fd);
    else
        line_reader_start(&log->reader, log->next.fd, is_file);
    log->reads_rotated = false;
    if (log->readable)
        event_free(log->readable);
    close_source(log, &log->current);
    log->current = log->next;
    log->next = no_source;
    log->readable = event_new(log->loop, log->current.fd, EV_READ, on_wake, log);
}

static void on_wake(evutil_socket_t fd, short what, void *context)
{
    struct kernel_log *log = context;
    enum line_result result = log->current.fd >= 0 ? read_turn(log) : LINE_AT_END;

    (void)fd;
    (void)what;
    if (result == LINE_AGAIN) {
        wake_after(log, 0);
        return;
    }
    if (log->reads_rotated || next_has_begun(log)) {
        switch_to_next(log);
        wake_after(log, 0);
        return;
    }
    /* A FIFO with no writer is always readable, so it is left to inotify, like a file. */
    if (result == LINE_BLOCKED && event_add(log->readable, NULL) == 0 &&
        S_ISCHR(log->current.identity.st_mode))
        return;
    watch_folder(log);
    bool watched = log->folder_watch >= 0 && (log->current.fd < 0 || log->current.watch >= 0);
    wake_after(log,
               watched && log->reader.waits_until_ns == 0 ? WATCHED_POLL_NS : UNWATCHED_POLL_NS);
    ask_if_replaced(log);
}

static void on_notified(evutil_socket_t fd, short what, void *context)
{
    char events[4096];

    /* Setting the timer instead would put it off again in every turn of a storm. */
    if (read(fd, events, sizeof(events)) > 0)
        on_wake(fd, what, context);
}

struct kernel_log *kernel_log_new(struct event_base *loop, const char *path,
                                  const struct kernel_log_client *client,
                                  const struct backlog_start *start)
{
    struct kernel_log *log = xcalloc(1, sizeof(*log));

    log->loop = loop;
    log->path = xstrdup(path);
    log->client = *client;
    log->current = log->next = no_source;
    log->awaits_first = true;
    log->backlog.start = *start;
    log->timer = evtimer_new(loop, on_wake, log);
    log->inotify_fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    if (log->inotify_fd >= 0) {
        log->notified = event_new(loop, log->inotify_fd, EV_READ | EV_PERSIST, on_notified, log);
        event_add(log->notified, NULL);
    }
    return log;
}

bool kernel_log_is_readable(int fd)
{
    struct stat file;

    return fstat(fd, &file) == 0 && (S_ISREG(file.st_mode) || S_ISFIFO(file.st_mode) ||
                                     (S_ISCHR(file.st_mode) && file.st_rdev == KMSG_DEVICE));
}

static bool is_new_log(const struct kernel_log *log, int fd, struct stat *identity)
{
    if (fstat(fd, identity) != 0 || !kernel_log_is_readable(fd)) {
        if (!same_file(identity, &log->asked_for))
            log_warn("no Xids are read from %s: not a file, a FIFO or /dev/kmsg", log->path);
        return false;
    }
    return !(log->current.fd >= 0 && same_file(identity, &log->current.identity)) &&
           !(log->next.fd >= 0 && same_file(identity, &log->next.identity));
}

/* A file that is there but shut holds history when it opens at last; one that is not, does not. */
static void note_failed_open(struct kernel_log *log)
{
    struct stat found = {0};

    if (stat(log->path, &found) != 0 && errno == ENOENT)
        log->awaits_first = false;
    else if (log->ask_again_ns == 0)
        log->asked_for = found;
    log->ask_again_ns = clock_now_ns() + REOPEN_RETRY_NS;
}

/* Begins with FILE.1, if the log has been rotated since the earlier engine stopped. */
static bool begin_with_rotated(struct kernel_log *log, const struct log_source *source)
{
    char path[PATH_MAX];

    if (!S_ISREG(source->identity.st_mode) || log->backlog.start.place.kind != PLACE_FILE)
        return false;
    snprintf(path, sizeof(path), "%s.1", log->path);
    log->next.fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC | O_NOCTTY);
    if (log->next.fd < 0 || fstat(log->next.fd, &log->next.identity) != 0 ||
        !backlog_was_rotated(&log->backlog, source->fd, log->next.fd)) {
        close_source(log, &log->next);
        return false;
    }
    backlog_seek(&log->backlog, log->next.fd, &log->next.identity);
    /* With no bytes to know it by, it may not be the only file that was rotated away. */
    log->backlog.is_seamless &= log->backlog.start.place.position > 0;
    switch_to_next(log);
    return log->reads_rotated = true;
}

void kernel_log_attach(struct kernel_log *log, int fd)
{
    struct log_source source = {.fd = fd, .watch = -1};

    wake_after(log, 0);
    if (fd < 0 || !is_new_log(log, fd, &source.identity)) {
        close_source(log, &source);
        note_failed_open(log);
        return;
    }
    close_source(log, &log->next);
    fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) | O_NONBLOCK);
    if (log->awaits_first && !begin_with_rotated(log, &source))
        backlog_seek(&log->backlog, fd, &source.identity);
    else if (S_ISCHR(source.identity.st_mode))
        lseek(fd, 0, SEEK_END);
    if (!S_ISCHR(source.identity.st_mode))
        source.watch = inotify_add_watch(log->inotify_fd, log->path, IN_MODIFY);
    log->awaits_first = false;
    log->next = source;
    if (log->current.fd < 0)
        switch_to_next(log);
}

bool kernel_log_place(const struct kernel_log *log, struct log_place *out)
{
    if (log->current.fd < 0 || log->undelivered.times > 0)
        return false;
    *out = backlog_place(&log->backlog, &log->reader, &log->current.identity);
    return true;
}

const struct backlog *kernel_log_backlog(const struct kernel_log *log)
{
    return &log->backlog;
}

void kernel_log_free(struct kernel_log *log)
{
    if (!log)
        return;
    if (log->readable)
        event_free(log->readable);
    close_source(log, &log->current);
    close_source(log, &log->next);
    if (log->notified) {
        event_free(log->notified);
        close(log->inotify_fd);
    }
    event_free(log->timer);
    free(log->path);
    free(log);
}
