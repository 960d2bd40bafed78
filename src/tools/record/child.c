#include "tools/record/child.h"

#include "base/clock.h"
#include "base/text.h"

#include <errno.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    EXIT_CANNOT_RUN = 126,
    EXIT_NOT_FOUND = 127,
    EXIT_SIGNAL_BASE = 128,
};

static char **copy_environment(void)
{
    size_t count = 0;

    while (environ[count] != NULL)
        count++;
    return memcpy(xcalloc(count + 1, sizeof(char *)), environ, count * sizeof(char *));
}

void child_init(struct child *child)
{
    static const int awaited[] = {SIGCHLD, SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,
                                  SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU};

    *child = (struct child){.environment = copy_environment(), .exit_status = -1};
    signal(SIGCHLD, SIG_DFL);
    sigemptyset(&child->awaited);
    for (size_t i = 0; i < ARRAY_LEN(awaited); i++)
        sigaddset(&child->awaited, awaited[i]);

    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler == SIG_IGN) /* under nohup */
        sigdelset(&child->awaited, SIGHUP);

    /* Blocked rather than ignored, which the command would inherit. The write fails instead. */
    sigset_t blocked = child->awaited;
    sigaddset(&blocked, SIGPIPE);
    sigaddset(&blocked, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &blocked, &child->mask_before);
}

void child_free(struct child *child)
{
    free(child->environment);
}

void child_take_environment(struct child *child)
{
    free(child->environment);
    child->environment = copy_environment();
}

bool child_start(struct child *child, const char *program, char **command)
{
    posix_spawnattr_t attributes;

    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &child->mask_before);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

    int error =
        posix_spawnp(&child->pid, command[0], NULL, &attributes, command, child->environment);
    posix_spawnattr_destroy(&attributes);
    if (error == 0)
        return true;
    text_make_printable(command[0]);
    fprintf(stderr, "%s: cannot run %s: %s\n", program, command[0], strerror(error));
    child->pid = 0;
    child->exit_status = error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
    return false;
}

static void reap(struct child *child)
{
    int status;

    if (child->pid == 0 || waitpid(child->pid, &status, WNOHANG) != child->pid)
        return;
    child->pid = 0;
    child->end_signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    child->exit_status =
        WIFSIGNALED(status) ? EXIT_SIGNAL_BASE + WTERMSIG(status) : WEXITSTATUS(status);
}

void child_wait(struct child *child, int64_t until_ns)
{
    int64_t wait_ns = max_i64(0, until_ns - clock_now_ns());
    struct timespec timeout = {wait_ns / SECOND, wait_ns % SECOND};
    siginfo_t info;
    int number = sigtimedwait(&child->awaited, &info, until_ns == NEVER ? NULL : &timeout);

    if (number < 0)
        return;
    /* The terminal's keys have reached the command already. */
    bool from_keys = info.si_code == SI_KERNEL && (number == SIGINT || number == SIGQUIT);
    if (number == SIGCHLD)
        reap(child);
    else if (child->pid == 0)
        child->stop_signal = number;
    else if (!from_keys)
        kill(child->pid, number);
}
