#include "compat/hostengine/daemon.h"

#include "base/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define ENDING_NS (10 * SECOND)

static int parent = -1;
static const char *own_pid_file;

pid_t daemon_find(const char *pid_file)
{
    struct flock lock = {.l_type = F_WRLCK};
    int fd = open(pid_file, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    bool held = fd >= 0 && fcntl(fd, F_GETLK, &lock) == 0 && lock.l_type == F_WRLCK;

    if (fd >= 0)
        close(fd);
    return held && lock.l_pid > 0 ? lock.l_pid : 0;
}

/* The descriptor stays open for as long as we live, since closing it ends the lock. */
static bool hold_pid_file(const char *path)
{
    struct flock lock = {.l_type = F_WRLCK};
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0644);

    if (fd < 0 || fcntl(fd, F_SETLK, &lock) != 0 || ftruncate(fd, 0) != 0 ||
        dprintf(fd, "%d\n", getpid()) < 0) {
        fprintf(stderr, "Unable to write the pid file %s: %s. Name another with --pid.\n", path,
                strerror(errno));
        return false;
    }
    own_pid_file = path;
    return true;
}

static bool relay_message(int daemon)
{
    char message[512];
    ssize_t length = read(daemon, message, sizeof(message));

    return length > 0 && fwrite(message, (size_t)length, 1, stdout) == 1;
}

int daemon_fork(const char *pid_file)
{
    int pair[2];

    fflush(NULL);
    pid_t pid = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) == 0 ? fork() : -1;
    if (pid < 0) {
        perror("Unable to start a daemon");
        return -1;
    }
    close(pair[pid == 0 ? 0 : 1]);
    if (pid > 0)
        return relay_message(pair[0]) ? 1 : -1;
    parent = pair[1];
    setsid();
    if (!hold_pid_file(pid_file))
        _exit(1);
    if (freopen("/dev/null", "r", stdin) == NULL || freopen("/dev/null", "w", stdout) == NULL)
        _exit(1);
    return 0;
}

void daemon_ready(const char *message)
{
    send(parent, message, strlen(message), MSG_NOSIGNAL);
    close(parent);
}

void daemon_end(void)
{
    if (own_pid_file != NULL)
        unlink(own_pid_file);
}

bool daemon_await_end(const char *pid_file, pid_t pid, int64_t patience_ns)
{
    int64_t deadline_ns = clock_now_ns() + patience_ns;

    while (daemon_find(pid_file) == pid) {
        errno = ETIMEDOUT;
        if (clock_now_ns() > deadline_ns)
            return false;
        clock_sleep_ns(10 * MS);
    }
    return true;
}

bool daemon_terminate(const char *pid_file, pid_t pid)
{
    return kill(pid, SIGTERM) == 0 && daemon_await_end(pid_file, pid, ENDING_NS);
}
