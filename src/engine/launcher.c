#include "engine/launcher.h"

#include "base/clock.h"
#include "base/socket.h"
#include "engine/capabilities.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define GRACE_NS (2300 * MS)
#define AFTER_KILL_NS (200 * MS)
enum {
    EXEC_FAILED = 127
};

static struct launched_worker {
    uint32_t token;
    pid_t pid; /* 0 if the slot is free */
} children[LAUNCHER_MAX_WORKERS];

static void notify(int engine, enum notice_kind kind, uint32_t token, int number, int fd)
{
    message_send(engine, &(struct notice){kind, token, number}, sizeof(struct notice), &fd,
                 fd >= 0);
}

_Noreturn static void become_worker(const struct order *order, const int fds[MESSAGE_MAX_FDS])
{
    char *arguments[] = {"warpgauge", WORKER_COMMAND, (char *)worker_kind_name(order->worker),
                         NULL};
    /* Out of the way first, since either may sit on the number that the other needs. */
    int socket = fcntl(fds[0], F_DUPFD_CLOEXEC, WORKER_TRACES_FD + 1);
    int traces = fcntl(fds[1], F_DUPFD_CLOEXEC, WORKER_TRACES_FD + 1);
    sigset_t none;

    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGTERM, SIG_DFL);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (order->worker == WORKER_PM)
        setenv("CUDA_VISIBLE_DEVICES", order->visible, 1);
    if (capabilities_limit_to(order->worker == WORKER_PM ? ROLE_PM_WORKER : ROLE_NVML_WORKER) &&
        dup2(socket, WORKER_SOCKET_FD) >= 0 && dup2(traces, WORKER_TRACES_FD) >= 0)
        execv("/proc/self/exe", arguments);
    _exit(EXEC_FAILED);
}

static void spawn(int engine, struct order *order, const int fds[MESSAGE_MAX_FDS])
{
    struct launched_worker *child = children;

    order->visible[sizeof(order->visible) - 1] = '\0';
    while (child < children + LAUNCHER_MAX_WORKERS && child->pid != 0)
        child++;
    bool valid = child < children + LAUNCHER_MAX_WORKERS && fds[1] >= 0 &&
                 (unsigned)order->worker < WORKER_KINDS &&
                 order->visible[strspn(order->visible, "GPU-0123456789abcdef,")] == '\0';
    pid_t pid = valid ? fork() : -1;
    if (pid == 0)
        become_worker(order, fds);
    if (pid < 0) {
        notify(engine, NOTICE_REFUSED, order->token, valid ? errno : EINVAL, -1);
        return;
    }
    *child = (struct launched_worker){order->token, pid};
    notify(engine, NOTICE_SPAWNED, order->token, pid, -1);
}

/* With no token, every child. Returns how many there are. */
static size_t signal_children(const uint32_t *token, int signal_number)
{
    size_t count = 0;

    for (size_t i = 0; i < LAUNCHER_MAX_WORKERS; i++) {
        if (children[i].pid != 0 && (token == NULL || children[i].token == *token)) {
            kill(children[i].pid, signal_number);
            count++;
        }
    }
    return count;
}

static void reap(int engine)
{
    int status;

    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        for (size_t i = 0; i < LAUNCHER_MAX_WORKERS; i++) {
            if (children[i].pid == pid) {
                children[i].pid = 0;
                notify(engine, NOTICE_EXITED, children[i].token, status, -1);
            }
        }
    }
}

static void open_log(int engine, const char *path)
{
    int fd = open(path != NULL ? path : "", O_RDONLY | O_NONBLOCK | O_CLOEXEC | O_NOCTTY);

    notify(engine, NOTICE_LOG, 0, fd < 0 ? errno : 0, fd);
    if (fd >= 0)
        close(fd);
}

static void end_children(int signal_number, int64_t patience_ns)
{
    int64_t deadline_ns = clock_now_ns() + patience_ns;

    signal_children(NULL, signal_number);
    while (signal_children(NULL, SIGCONT) > 0 && clock_now_ns() < deadline_ns) {
        clock_sleep_ns(2 * MS);
        reap(-1);
    }
}

static void end_all(void)
{
    end_children(SIGTERM, GRACE_NS);
    end_children(SIGKILL, AFTER_KILL_NS);
}

/* False once the engine has gone. */
static bool obey(int engine, const char *kernel_log)
{
    struct order order;
    int fds[MESSAGE_MAX_FDS];

    if (message_receive(engine, &order, sizeof(order), fds) != (ssize_t)sizeof(order))
        return false;
    if (order.kind == ORDER_SPAWN)
        spawn(engine, &order, fds);
    else if (order.kind == ORDER_KILL)
        signal_children(&order.token, SIGKILL);
    else if (order.kind == ORDER_OPEN_LOG)
        open_log(engine, kernel_log);
    else if (order.kind == ORDER_END_ALL)
        end_all();
    for (size_t i = 0; i < MESSAGE_MAX_FDS; i++) {
        if (fds[i] >= 0)
            close(fds[i]);
    }
    return true;
}

_Noreturn static void run(int engine, const char *kernel_log)
{
    /* A terminal or a service manager signals all of us; the engine decides what follows. */
    static const int ignored[] = {SIGINT, SIGQUIT, SIGHUP, SIGTERM, SIGPIPE};
    sigset_t exits;

    if (!capabilities_limit_to(ROLE_LAUNCHER))
        _exit(1);
    prctl(PR_SET_NAME, "wg-launcher");
    for (size_t i = 0; i < ARRAY_LEN(ignored); i++)
        signal(ignored[i], SIG_IGN);
    signal(SIGCHLD, SIG_DFL);
    sigemptyset(&exits);
    sigaddset(&exits, SIGCHLD);
    sigprocmask(SIG_BLOCK, &exits, NULL);
    struct pollfd polled[] = {{engine, POLLIN, 0}, {signalfd(-1, &exits, SFD_CLOEXEC), POLLIN, 0}};
    while (polled[1].fd >= 0) {
        struct signalfd_siginfo info;
        if (poll(polled, ARRAY_LEN(polled), -1) <= 0)
            continue;
        if (polled[1].revents != 0 && read(polled[1].fd, &info, sizeof(info)) > 0)
            reap(engine);
        if (polled[0].revents != 0 && !obey(engine, kernel_log))
            break;
    }
    end_all();
    _exit(0);
}

bool launcher_start(struct launcher *launcher, const char *kernel_log)
{
    int pair[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) != 0)
        return false;
    launcher->pid = fork();
    if (launcher->pid == 0) {
        close(pair[0]);
        run(pair[1], kernel_log);
    }
    close(pair[1]);
    launcher->fd = pair[0];
    if (launcher->pid < 0)
        close(pair[0]);
    else
        fcntl(launcher->fd, F_SETFL, O_NONBLOCK);
    return launcher->pid > 0;
}

void launcher_end_workers(struct launcher *launcher)
{
    struct order order = {.kind = ORDER_END_ALL};

    message_send(launcher->fd, &order, sizeof(order), NULL, 0);
}

void launcher_stop(struct launcher *launcher)
{
    int64_t deadline_ns = clock_now_ns() + GRACE_NS + 2 * AFTER_KILL_NS;

    close(launcher->fd);
    while (waitpid(launcher->pid, NULL, WNOHANG) == 0 && clock_now_ns() < deadline_ns)
        clock_sleep_ns(2 * MS);
}
