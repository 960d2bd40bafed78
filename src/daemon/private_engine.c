#include "daemon/private_engine.h"

#include "daemon/serve.h"

#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MOST_FLAGS = 32
};

static pid_t engine_pid;
static bool keeps_state;
static int log_fd = -1;

void private_engine_keep_state(bool keeps)
{
    keeps_state = keeps;
}

bool private_engine_keeps_state(void)
{
    return keeps_state;
}

void private_engine_log_to(int fd)
{
    log_fd = fd;
}

_Noreturn static void become_engine(const char *const *flags, int client)
{
    char *arguments[MOST_FLAGS + 1] = {"warpgauge", "--address=none", "--socket=none"};
    struct serve_options options;
    int count = 3;

    while (*flags != NULL && count < MOST_FLAGS)
        arguments[count++] = (char *)*flags++;
    /* Ctrl-C is the command's to handle; the engine ends when the command does. */
    setpgid(0, 0);
    if (log_fd >= 0 && (dup2(log_fd, STDOUT_FILENO) < 0 || dup2(log_fd, STDERR_FILENO) < 0))
        _exit(1);
    if (serve_options_of_engine(count, arguments, &options) != PARSE_RUN)
        _exit(1);
    _exit(serve_run(&options, &(struct serve_role){.client = client, .log_level = LEVEL_ERROR}));
}

int private_engine_start(const char *const *flags)
{
    int pair[2];

    fflush(NULL);
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) != 0 ||
        (engine_pid = fork()) < 0) {
        perror("warpgauge: cannot start an engine");
        return -1;
    }
    if (engine_pid == 0) {
        close(pair[0]);
        become_engine(flags, pair[1]);
    }
    close(pair[1]);
    return pair[0];
}

void private_engine_stop(int fd)
{
    kill(engine_pid, SIGCONT); /* a stopped one would be waited for without end */
    close(fd);
    waitpid(engine_pid, NULL, 0);
}
