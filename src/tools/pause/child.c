#include "tools/pause/child.h"

#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    EXIT_CANNOT_RUN = 126,
    EXIT_NOT_FOUND = 127,
    EXIT_SIGNAL_BASE = 128,
    LOWEST_LEASE_FD = 100, /* clear of the numbers that shell scripts redirect */
};

static _Noreturn void become(const char *program, char **command, int lease)
{
    if (lease >= 0 && fcntl(lease, F_DUPFD, LOWEST_LEASE_FD) < 0)
        fcntl(lease, F_SETFD, 0);
    execvp(command[0], command);

    int failure = errno;
    text_make_printable(command[0]);
    fprintf(stderr, "%s: cannot run %s: %s\n", program, command[0], strerror(failure));
    _exit(failure == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

static int wait_and_forward(pid_t child, const sigset_t *signals)
{
    int status = 0;

    while (waitpid(child, &status, WNOHANG) == 0) {
        siginfo_t info;
        int number = sigwaitinfo(signals, &info);
        /* The terminal's signals have reached the command already. */
        if (number > 0 && number != SIGCHLD && (info.si_code != SI_KERNEL || number == SIGHUP))
            kill(child, number);
    }
    return status;
}

static int die_of(int number)
{
    sigset_t only;

    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    signal(number, SIG_DFL);
    sigemptyset(&only);
    sigaddset(&only, number);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    raise(number);
    return EXIT_SIGNAL_BASE + number;
}

int run_with_lease(const char *program, char **command, int lease)
{
    static const int awaited[] = {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
    sigset_t signals, before;

    sigemptyset(&signals);
    for (size_t i = 0; i < ARRAY_LEN(awaited); i++)
        sigaddset(&signals, awaited[i]);
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &signals, &before);

    pid_t child = fork();
    if (child < 0) {
        fprintf(stderr, "%s: cannot start the command: %s\n", program, strerror(errno));
        return EXIT_CANNOT_RUN;
    }
    if (child == 0) {
        sigprocmask(SIG_SETMASK, &before, NULL);
        become(program, command, lease);
    }
    int status = wait_and_forward(child, &signals);
    /* Unlike close, this ends the lease even if the command left a process behind that has it. */
    if (lease >= 0)
        shutdown(lease, SHUT_RDWR);
    return WIFSIGNALED(status) ? die_of(WTERMSIG(status)) : WEXITSTATUS(status);
}
