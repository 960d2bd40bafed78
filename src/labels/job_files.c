#include "labels/job_files.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "labels/device_id.h"

#include <dirent.h>
#include <errno.h>
#include <event2/event.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#define SETTLING_NS (50 * MS)
#define POLLING_NS (2 * SECOND)
#define RECHECK_NS (30 * SECOND) /* for what inotify misses, such as a new mount */
#define CHANGES \
    (IN_MODIFY | IN_MOVE | IN_CREATE | IN_DELETE | IN_ATTRIB | IN_DELETE_SELF | IN_MOVE_SELF)

enum {
    MAX_FILES = 1024,
    MAX_FILE_BYTES = 64 * 1024,
    MAX_JOBS = 4096,
    MAX_JOB_BYTES = 256,
};

struct job_files {
    char *path;
    int inotify;
    struct event *readable, *timer, *settled;
    struct buffer logged; /* the problems of the last scan */
    void (*take)(void *context, json_t *claims);
    void *context;
};

struct scan {
    json_t *claims;
    struct buffer problems;
    const char *path, *name;
};

static void complain(struct scan *scan, const char *problem)
{
    buffer_printf(&scan->problems, "job ids in %s/%s are left out: %s\n", scan->path, scan->name,
                  problem);
}

static void add_jobs(struct scan *scan, char *text)
{
    const char *problem = NULL;

    for (char *line = strsep(&text, "\r\n"); line != NULL; line = strsep(&text, "\r\n")) {
        if (line[strspn(line, " \t")] == '\0')
            continue;
        text_make_printable(line);
        if (strlen(line) > MAX_JOB_BYTES)
            problem = "a line may have 256 bytes";
        else if (json_array_size(scan->claims) == MAX_JOBS)
            problem = "the folder may hold 4096 ids";
        else
            json_array_append_new(scan->claims,
                                  json_pack("{ss ss}", "device", scan->name, "job", line));
    }
    if (problem != NULL)
        complain(scan, problem);
}

static void read_jobs(struct scan *scan, int fd)
{
    char *text = xcalloc(MAX_FILE_BYTES + 1, 1);
    ssize_t length = read(fd, text, MAX_FILE_BYTES + 1);

    if (length < 0)
        complain(scan, strerror(errno));
    else if (length > MAX_FILE_BYTES)
        complain(scan, "a file may have 64 KiB");
    else if (strlen(text) != (size_t)length)
        complain(scan, "it is not text");
    else
        add_jobs(scan, text);
    free(text);
}

/* A link could publish any file that we can read, and a pipe could stall the loop. */
static void scan_file(struct scan *scan, const char *name)
{
    struct buffer path = {0};
    struct stat file;

    scan->name = name;
    buffer_printf(&path, "%s/%s", scan->path, name);
    int fd = open(path.data, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_NOCTTY | O_CLOEXEC);
    if (fd < 0 && errno != ENOENT)
        complain(scan, errno == ELOOP ? "it is a symbolic link" : strerror(errno));
    buffer_free(&path);
    if (fd < 0)
        return;
    if (fstat(fd, &file) == 0 && S_ISREG(file.st_mode))
        read_jobs(scan, fd);
    close(fd);
}

static int names_a_device(const struct dirent *entry)
{
    struct device_id id;

    return device_id_parse(entry->d_name, &id);
}

static void scan_folder(struct scan *scan)
{
    struct dirent **entries = NULL;
    int count = scandir(scan->path, &entries, names_a_device, alphasort);

    if (count < 0)
        complain(scan, strerror(errno));
    else if (count > MAX_FILES)
        complain(scan, "only 1024 files are read");
    for (int i = 0; i < count; i++) {
        if (i < MAX_FILES)
            scan_file(scan, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
}

static void look(int fd, short what, void *argument)
{
    struct job_files *files = argument;
    struct scan scan = {.claims = json_array(), .path = files->path, .name = ""};
    bool watched = inotify_add_watch(files->inotify, files->path, CHANGES | IN_ONLYDIR) >= 0;
    struct timeval delay = clock_timeval(watched ? RECHECK_NS : POLLING_NS);

    (void)fd;
    (void)what;
    evtimer_add(files->timer, &delay);
    scan_folder(&scan);
    if (scan.problems.length > 0 &&
        (files->logged.length == 0 || strcmp(scan.problems.data, files->logged.data) != 0))
        log_lines(LEVEL_WARN, scan.problems.data);
    buffer_free(&files->logged);
    files->logged = scan.problems;
    files->take(files->context, scan.claims);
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

struct job_files *job_files_new(struct event_base *loop, const char *path,
                                void (*take)(void *context, json_t *claims), void *context)
{
    struct job_files *files = xcalloc(1, sizeof(*files));

    files->path = xstrdup(path);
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
