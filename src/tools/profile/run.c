#include "tools/profile/run.h"

#include "daemon/simulation.h"
#include "tools/record/child.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define CUDA_VARIABLE "CUDA_INJECTION64_PATH"
#define NVTX_VARIABLE "NVTX_INJECTION64_PATH"
#define FOLDER_PATTERN "/warpgauge-XXXXXX"
#define PATIENCE_NS (60 * SECOND)
#define POLL_NS (10 * MS)

enum {
    EXIT_SIGNAL_BASE = 128
};

struct collector_link {
    pid_t pid;
    int fd;
    bool has_ended;
    struct collector_news news;
};

static bool is_set(const char *variable)
{
    const char *value = getenv(variable);

    return value != NULL && value[0] != '\0';
}

static bool make_folder(struct profile_request *request)
{
    const char *const places[] = {getenv("TMPDIR"), "/tmp", "/dev/shm"};

    for (size_t i = 0; i < ARRAY_LEN(places); i++) {
        if (places[i] == NULL || places[i][0] != '/' ||
            snprintf(request->folder, sizeof(request->folder), "%s" FOLDER_PATTERN, places[i]) >=
                (int)sizeof(request->folder) ||
            mkdtemp(request->folder) == NULL)
            continue;
        snprintf(request->socket, sizeof(request->socket), "%s/socket", request->folder);
        return true;
    }
    return false;
}

/* False on failure, with errno set. */
static bool start_collector(struct profile_request *request, struct child *child,
                            struct collector_link *link)
{
    int fds[2];

    if (!make_folder(request))
        return false;
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, fds) != 0)
        fds[0] = fds[1] = link->pid = -1;
    else
        link->pid = fork();
    if (link->pid == 0) {
        close(fds[0]);
        /* What is sent to the job, SIGKILL and Ctrl-Z included, is meant for the command. */
        setsid();
        unsetenv(CUDA_VARIABLE);
        collector_run(request, fds[1]);
        child_free(child);
        exit(0);
    }
    int error = errno;
    close(fds[1]);
    link->fd = fds[0];
    if (link->pid < 0)
        collector_remove_folder(request);
    errno = error;
    return link->pid > 0;
}

/* Gives 0 if the collector has ended, the time is up, or a signal has come. */
static enum collector_state await_news(struct collector_link *link, struct child *child,
                                       int64_t until_ns)
{
    while (child->stop_signal == 0 && clock_now_ns() < until_ns) {
        ssize_t size = recv(link->fd, &link->news, sizeof(link->news), MSG_DONTWAIT);
        if (size == sizeof(link->news))
            return link->news.state;
        link->has_ended = size >= 0 || errno != EAGAIN;
        if (link->has_ended)
            break;
        child_wait(child, clock_now_ns() + POLL_NS);
    }
    return 0;
}

/* The command's environment, with the library named in it. */
static void inject(const struct profile_request *request, const char *library, const char *cupti,
                   struct child *child)
{
    setenv(CUDA_VARIABLE, library, 1);
    if (!is_set(NVTX_VARIABLE))
        setenv(NVTX_VARIABLE, library, 1);
    setenv(TRACER_SOCKET_VARIABLE, request->socket, 1);
    setenv(TRACER_CUPTI_VARIABLE, cupti, 1);
    child_take_environment(child);
}

static void await_end(const struct profile_request *request, struct collector_link *link,
                      struct child *child)
{
    int status = 0;

    send(link->fd, &child->exit_status, sizeof(child->exit_status), MSG_NOSIGNAL);
    if (await_news(link, child, clock_now_ns() + PATIENCE_NS) == COLLECTOR_STORED)
        await_news(link, child, NEVER);
    if (link->has_ended && waitpid(link->pid, &status, 0) == link->pid && status != 0)
        record_say(&request->recording,
                   "the process that measures has died; the capture has what it stored until then");
    else if (!link->has_ended && child->stop_signal == 0)
        record_say(&request->recording, "the driver does not answer, so there is no summary");
}

/* A shell's loop stops at Ctrl-C only if its command dies of it. */
static int end_as(int status, int number)
{
    sigset_t only;

    if (number == 0)
        return status;
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    signal(number, SIG_DFL);
    sigemptyset(&only);
    sigaddset(&only, number);
    raise(number);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    return EXIT_SIGNAL_BASE + number;
}

static int run_command(struct profile_request *request, struct child *child)
{
    const struct recording *recording = &request->recording;
    struct collector_link link = {.fd = -1};
    enum collector_state state = COLLECTOR_UNABLE;
    char library[PATH_MAX];

    if (!program_find_part(TRACER_LIBRARY, library))
        request->not_traced = TRACER_LIBRARY " is not installed";
    else if (is_set(CUDA_VARIABLE))
        request->not_traced = CUDA_VARIABLE " already names another tool";
    if (start_collector(request, child, &link))
        state = await_news(&link, child, clock_now_ns() + PATIENCE_NS);
    else
        record_say(recording, "cannot start to measure: %s; the command runs unmeasured",
                   strerror(errno));
    if (state == COLLECTOR_REFUSES || child->stop_signal != 0)
        return end_as(1, child->stop_signal);
    if (state == 0)
        record_say(recording, "the driver %s, so the command runs unmeasured",
                   link.has_ended ? "has crashed the process that measures" : "does not answer");
    if (state == COLLECTOR_READY && request->not_traced == NULL)
        inject(request, library, link.news.cupti, child);

    bool runs = child_start(child, recording->program, recording->options.command);
    send(link.fd, &runs, sizeof(runs), MSG_NOSIGNAL);
    while (child->pid != 0)
        child_wait(child, NEVER);
    if (state == COLLECTOR_READY)
        await_end(request, &link, child);
    if (link.has_ended)
        collector_remove_folder(request);
    return end_as(child->exit_status, child->end_signal);
}

int profile_run(struct profile_request *request)
{
    struct child child;

    child_init(&child);

    int status = run_command(request, &child);
    child_free(&child);
    return status;
}
