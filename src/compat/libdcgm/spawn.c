/*
 * The caller must get no SIGCHLD from us, and its wait() must not find our process. A child that
 * has no exit signal does both, but loses that with exec. So such a child starts the engine and
 * ends, and leaves it an orphan. It shares our memory, so a large caller has nothing copied.
 */
#include "compat/libdcgm/spawn.h"

#include "base/clock.h"
#include "base/util.h"
#include "compat/wire/protocol/embedded.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define ENDING_NS (10 * SECOND) /* an engine gives up on a hung worker well before this */
enum {
    STACK_BYTES = 256 << 10,
    MOST_ARGUMENTS = 8,
};

/* clone() under the name that sanitizers leave alone: they would take it for a fork. */
int plain_clone(int (*run)(void *), void *stack, int flags, void *argument, ...) __asm__("__clone");

static char own_folder[PATH_MAX];

/* At once, since the library may have been named by a path that a later chdir spoils. */
__attribute__((constructor)) static void find_own_folder(void)
{
    Dl_info library;

    if (dladdr(own_folder, &library) != 0 && realpath(library.dli_fname, own_folder) != NULL)
        *strrchr(own_folder, '/') = '\0';
}

/* Beside the library in a build; once installed, in the bin of lib or of lib/ARCHITECTURE. */
static bool find_program(char path[PATH_MAX])
{
    static const char *const folders[] = {".", "../bin", "../../bin"};
    struct stat status;

    for (size_t i = 0; i < ARRAY_LEN(folders); i++) {
        snprintf(path, PATH_MAX, "%s/%s/warpgauge", own_folder, folders[i]);
        if (stat(path, &status) == 0 && S_ISREG(status.st_mode))
            return true;
    }
    return false;
}

struct spawn_order {
    char path[PATH_MAX];
    char *arguments[MOST_ARGUMENTS + 1];
    char **environment;
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    pid_t pid;
    int error;
};

static int carry_out(void *argument)
{
    struct spawn_order *order = argument;

    order->error = posix_spawn(&order->pid, order->path, &order->files, &order->attributes,
                               order->arguments, order->environment);
    return 0;
}

/* Returns 0 or an errno value. */
static int spawn_orphan(struct spawn_order *order, int connection)
{
    char *stack = malloc(STACK_BYTES);
    sigset_t all, none, before;

    if (stack == NULL)
        return ENOMEM;
    sigfillset(&all);
    sigemptyset(&none);
    posix_spawn_file_actions_init(&order->files);
    posix_spawn_file_actions_adddup2(&order->files, connection, EMBEDDED_ENGINE_FD);
    posix_spawnattr_init(&order->attributes);
    /* In a session of its own, the terminal's signals are the caller's alone. */
    posix_spawnattr_setflags(&order->attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
    posix_spawnattr_setsigdefault(&order->attributes, &all);
    posix_spawnattr_setsigmask(&order->attributes, &none);

    /* None of the caller's handlers may run in the child. */
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pid_t child = plain_clone(carry_out, stack + STACK_BYTES, CLONE_VM | CLONE_VFORK, order);
    int error = child < 0 ? errno : order->error;
    if (child > 0)
        waitpid(child, NULL, __WALL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);

    posix_spawnattr_destroy(&order->attributes);
    posix_spawn_file_actions_destroy(&order->files);
    free(stack);
    return error;
}

int spawned_engine_start(struct spawned_engine *engine, const char *const *arguments)
{
    static char *no_variables[] = {NULL};
    /* A set-user-id caller's environment is not to be trusted. */
    struct spawn_order order = {.arguments = {"warpgauge", EMBEDDED_ENGINE_COMMAND},
                                .environment = getauxval(AT_SECURE) ? no_variables : environ};
    int pair[2];

    for (size_t i = 2; *arguments != NULL && i < MOST_ARGUMENTS; i++)
        order.arguments[i] = (char *)*arguments++;
    if (!find_program(order.path)) {
        fprintf(stderr, "libdcgm: the program warpgauge is not in %s, nor in the bin above it\n",
                own_folder);
        return -1;
    }
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) != 0) {
        perror("libdcgm: cannot start an engine");
        return -1;
    }
    /* Before glibc 2.29, a descriptor that has the right number already is still closed on exec. */
    int theirs = fcntl(pair[1], F_DUPFD_CLOEXEC, EMBEDDED_ENGINE_FD + 1);
    int error = theirs < 0 ? errno : spawn_orphan(&order, theirs);
    if (theirs >= 0)
        close(theirs);
    close(pair[1]);
    if (error != 0) {
        fprintf(stderr, "libdcgm: cannot run %s: %s\n", order.path, strerror(error));
        close(pair[0]);
        return -1;
    }
    engine->pid = order.pid;
    engine->is_child =
        waitid(P_PID, (id_t)order.pid, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT) == 0;
    return pair[0];
}

static bool is_running(const struct spawned_engine *engine)
{
    char path[32], line[64] = "";

    if (engine->is_child)
        return waitpid(engine->pid, NULL, WNOHANG) == 0;
    snprintf(path, sizeof(path), "/proc/%d/stat", engine->pid);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    /* Whoever adopted it may be slow to reap it. */
    bool is_alive = read(fd, line, sizeof(line) - 1) > 0 && strstr(line, ") Z ") == NULL;
    close(fd);
    return is_alive;
}

void spawned_engine_await_end(const struct spawned_engine *engine)
{
    int64_t deadline_ns = clock_now_ns() + ENDING_NS;

    while (engine->pid > 0 && is_running(engine) && clock_now_ns() < deadline_ns)
        clock_sleep_ns(MS);
}
