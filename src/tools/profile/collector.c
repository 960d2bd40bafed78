#include "tools/profile/collector.h"

#include "base/socket.h"
#include "tools/profile/gpus.h"
#include "tools/report/report.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#define FLUSH_EVERY_NS (250 * MS)
#define LOOK_EVERY_NS SECOND
#define SPARE_FILE "capture"

enum {
    MOST_CONNECTED = 512,
    MOST_NUMBERED = 9999,
    READ_BYTES = 65536,
    /* Places among the descriptors that are polled. */
    PARENT = 0,
    LISTENER,
    FIRST_STREAM
};

struct collector {
    struct profile_request *request;
    struct profiled_gpus *gpus;
    struct stream_host host;
    char path[PATH_MAX];
    bool command_runs;
    bool is_spare; /* the capture is only for the summary */
    struct pollfd fds[FIRST_STREAM + MOST_CONNECTED];
    struct trace_stream *streams[FIRST_STREAM + MOST_CONNECTED];
    size_t fd_count;
};

static void tell(int parent, enum collector_state state)
{
    struct collector_news news = {.state = state};

    TEXT_COPY(news.cupti, cupti_path());
    send(parent, &news, sizeof(news), MSG_NOSIGNAL);
}

static bool exists(const char *path)
{
    struct stat file;

    return lstat(path, &file) == 0;
}

static enum status create_named(struct collector *collector, struct reason *why)
{
    struct recording *recording = &collector->request->recording;

    if (recording->options.output != NULL) {
        TEXT_COPY(collector->path, recording->options.output);
        return record_create(recording, collector->path, why);
    }
    reason_set(why, STATUS_ERROR, "it exists");
    recording->options.force = false;
    for (int number = 1; number <= MOST_NUMBERED; number++) {
        snprintf(collector->path, sizeof(collector->path), "profile-%d.wgc", number);
        if (record_create(recording, collector->path, why) == STATUS_OK)
            return STATUS_OK;
        if (!exists(collector->path))
            break;
    }
    return why->status;
}

static bool create_capture(struct collector *collector)
{
    struct recording *recording = &collector->request->recording;
    struct reason why;

    if (create_named(collector, &why) == STATUS_OK)
        return true;
    record_say(recording, "%s: %s; there will only be a summary", collector->path, why.text);
    snprintf(collector->path, sizeof(collector->path), "%s/" SPARE_FILE,
             collector->request->folder);
    collector->is_spare = true;
    if (record_create(recording, collector->path, &why) == STATUS_OK)
        return true;
    record_say(recording, "%s: %s; the command runs unmeasured", collector->path, why.text);
    return false;
}

/* -1 on failure, which poll ignores. */
static int listen_at(struct profile_request *request)
{
    struct sockaddr_un address;
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    socket_address(request->socket, &address);
    if (fd >= 0 && bind(fd, (struct sockaddr *)&address, sizeof(address)) == 0 &&
        listen(fd, SOMAXCONN) == 0)
        return fd;
    request->not_traced = "no socket can be made in the folder for temporary files";
    if (fd >= 0)
        close(fd);
    return -1;
}

static void accept_all(struct collector *collector)
{
    for (int fd; (fd = accept4(collector->fds[LISTENER].fd, NULL, NULL,
                               SOCK_NONBLOCK | SOCK_CLOEXEC)) >= 0;) {
        struct ucred peer = {0};
        getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof(peer)});
        if (collector->fd_count == ARRAY_LEN(collector->fds)) {
            profile_note(collector->host.target, NOTE_KERNELS, CAPTURE_NO_GPU,
                         "Process %d is not traced: the limit is %d at a time.", (int)peer.pid,
                         MOST_CONNECTED);
            close(fd);
            continue;
        }
        collector->streams[collector->fd_count] = trace_stream_new(&collector->host, peer.pid);
        collector->fds[collector->fd_count++] = (struct pollfd){.fd = fd, .events = POLLIN};
    }
}

static void drop(struct collector *collector, size_t place, bool is_gone)
{
    trace_stream_end(collector->streams[place], is_gone);
    close(collector->fds[place].fd);
    collector->fds[place] = collector->fds[--collector->fd_count];
    collector->streams[place] = collector->streams[collector->fd_count];
}

/* The bytes taken; or -1 if the stream is over, and has been dropped. */
static ssize_t read_some(struct collector *collector, size_t place)
{
    static char bytes[READ_BYTES];
    struct buffer answers = {0};
    int fd = collector->fds[place].fd;
    ssize_t size = recv(fd, bytes, sizeof(bytes), 0);

    if (size < 0 && errno == EAGAIN)
        return 0;
    bool goes_on =
        size > 0 && trace_stream_feed(collector->streams[place], bytes, (size_t)size, &answers);
    /* A process waits for each answer, so there is room for it. */
    if (goes_on && answers.length > 0)
        send(fd, answers.data, answers.length, MSG_NOSIGNAL);
    buffer_free(&answers);
    if (!goes_on)
        drop(collector, place, true);
    return goes_on ? size : -1;
}

/* A process that goes on sending must not keep the profile from ending. */
static void drain_all(struct collector *collector)
{
    while (collector->fd_count > FIRST_STREAM) {
        size_t last = collector->fd_count - 1;
        ssize_t taken;
        int waiting = 0;
        ioctl(collector->fds[last].fd, FIONREAD, &waiting);
        while ((taken = read_some(collector, last)) > 0 && (waiting -= (int)taken) >= 0)
            continue;
        if (taken >= 0)
            drop(collector, last, false);
    }
}

/* Returns the command's exit status, or -1 if the parent is gone. */
static int serve(struct collector *collector)
{
    int64_t flush_ns = 0, look_ns = clock_now_ns() + LOOK_EVERY_NS;
    struct reason ignored; /* the writer remembers it */
    int status = -1;

    while (poll(collector->fds, collector->fd_count, (int)(FLUSH_EVERY_NS / MS)) < 0 ||
           collector->fds[PARENT].revents == 0) {
        for (size_t place = collector->fd_count; place-- > FIRST_STREAM;) {
            if (collector->fds[place].revents != 0)
                read_some(collector, place);
        }
        if (collector->fds[LISTENER].revents != 0)
            accept_all(collector);
        if (clock_now_ns() >= look_ns) {
            gpus_look_at_processes(collector->gpus, collector->host.greeted > 0);
            look_ns = clock_now_ns() + LOOK_EVERY_NS;
        }
        if (clock_now_ns() >= flush_ns) {
            capture_flush(collector->host.target->writer, &ignored);
            flush_ns = clock_now_ns() + FLUSH_EVERY_NS;
        }
    }
    return recv(collector->fds[PARENT].fd, &status, sizeof(status), 0) == sizeof(status) ? status
                                                                                         : -1;
}

static void note_if_untraced(const struct collector *collector)
{
    const char *cause = collector->request->not_traced;

    if (cause == NULL && collector->host.greeted == 0)
        cause = "no process of the command started CUDA, or it did so in a container, as another "
                "user or with its environment cleared";
    if (cause != NULL)
        profile_note(collector->host.target, NOTE_KERNELS, CAPTURE_NO_GPU,
                     "No kernels were traced: %s.", cause);
}

static void summarise(const struct collector *collector, bool is_kept)
{
    fputc('\n', stderr);
    report_print_summary(collector->path, stderr);
    if (is_kept)
        record_say(&collector->request->recording,
                   "saved as %s; `warpgauge report` has more, such as --html", collector->path);
}

static void finish(struct collector *collector, int exit_status)
{
    const struct recording *recording = &collector->request->recording;
    struct capture_writer *writer = recording->target.writer;
    struct capture_ending ending = {.exit_status = exit_status};
    bool has_use = collector->command_runs && gpus_in_use(collector->gpus) > 0;
    bool is_kept = !collector->is_spare && (recording->options.output != NULL || has_use);
    struct reason why;

    note_if_untraced(collector);
    gpus_close(collector->gpus);
    ending.clean = capture_flush(writer, &why) == STATUS_OK;
    TEXT_COPY(ending.cause, !ending.clean ? why.text : exit_status < 0 ? "signal" : "command");

    bool is_draft = capture_is_draft(writer);
    if (capture_finish(writer, &ending, &why) != STATUS_OK || !ending.clean)
        record_say(recording, "%s: %s", collector->path, why.text);
    tell(collector->fds[PARENT].fd, COLLECTOR_STORED);
    /* Without a parent, the terminal has gone back to the shell. */
    if (exit_status >= 0 && is_draft)
        record_say(recording, "nothing was recorded, so %s is left as it was", collector->path);
    else if (exit_status >= 0 && collector->command_runs)
        summarise(collector, is_kept);
    if (!is_kept)
        unlink(collector->path);
}

void collector_remove_folder(const struct profile_request *request)
{
    char spare[PATH_MAX];

    snprintf(spare, sizeof(spare), "%s/" SPARE_FILE, request->folder);
    unlink(spare);
    unlink(request->socket);
    rmdir(request->folder);
}

static void collect(struct collector *collector, int parent)
{
    collector->fds[PARENT] = (struct pollfd){.fd = parent, .events = POLLIN};
    collector->fds[LISTENER] =
        (struct pollfd){.fd = listen_at(collector->request), .events = POLLIN};
    collector->fd_count = FIRST_STREAM;
    collector->host = (struct stream_host){.target = &collector->request->recording.target,
                                           .plan = collector->request->plan,
                                           .use_gpu = gpus_use,
                                           .free_counters = gpus_free_counters,
                                           .context = collector->gpus};
    /* Until the command is known to run, an old file stays. */
    capture_keep_old(collector->host.target->writer, true);
    gpus_begin(collector->gpus);
    tell(parent, COLLECTOR_READY);

    recv(parent, &collector->command_runs, sizeof(collector->command_runs), 0);
    capture_keep_old(collector->host.target->writer, !collector->command_runs);

    int exit_status = serve(collector);
    drain_all(collector);
    if (collector->fds[LISTENER].fd >= 0)
        close(collector->fds[LISTENER].fd);
    finish(collector, exit_status);
}

void collector_run(struct profile_request *request, int parent)
{
    struct collector *collector = xcalloc(1, sizeof(*collector));
    struct reason why;

    collector->request = request;
    collector->gpus = gpus_open(&request->recording, request->plan.count > 0, &why);
    if (collector->gpus == NULL) {
        record_say(&request->recording, "%s", why.text);
        tell(parent, COLLECTOR_REFUSES);
    } else if (!create_capture(collector)) {
        gpus_close(collector->gpus);
        tell(parent, COLLECTOR_UNABLE);
    } else {
        collect(collector, parent);
    }
    collector_remove_folder(request);
    free(collector);
}
