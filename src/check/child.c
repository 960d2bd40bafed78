/* The parent's side of a child. */
#include "check/child.h"

#include "base/text.h"
#include "check/check.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

const char *const cuda_debug_variables[] = {"NSIGHT_CUDA_DEBUGGER",
                                            "CUDA_PROFILE",
                                            "COMPUTE_PROFILE",
                                            "OPENCL_PROFILE",
                                            "CUDA_INJECTION32_PATH",
                                            "CUDA_INJECTION64_PATH",
                                            "CUDA_AUTO_BOOST",
                                            "CUDA_ENABLE_COREDUMP_ON_EXCEPTION",
                                            "CUDA_COREDUMP_FILE",
                                            "CUDA_DEVICE_WAITS_ON_EXCEPTION",
                                            NULL};

static bool sets_one_of(const char *entry, const char *const *names)
{
    for (; *names != NULL; names++) {
        if (strncmp(entry, *names, strlen(*names)) == 0 && entry[strlen(*names)] == '=')
            return true;
    }
    return false;
}

/* It sees only its own GPUs, so that another's fault cannot stop CUDA from starting. */
static char **environment_for(const struct child_order *order, struct arena *arena)
{
    static const char *const replaced[] = {"CUDA_VISIBLE_DEVICES", "CUDA_CACHE_DISABLE",
                                           "CUDA_LAUNCH_BLOCKING", NULL};
    text_array entries = {0};

    for (char **entry = environ; *entry != NULL; entry++) {
        if (!sets_one_of(*entry, replaced) && !sets_one_of(*entry, cuda_debug_variables))
            *ARRAY_ADD(arena, &entries) = *entry;
    }
    *ARRAY_ADD(arena, &entries) =
        arena_printf(arena, "CUDA_VISIBLE_DEVICES=%s%s%s", order->uuid,
                     order->peer_uuid[0] != '\0' ? "," : "", order->peer_uuid);
    *ARRAY_ADD(arena, &entries) = "CUDA_CACHE_DISABLE=1"; /* or compiled PTX is left in ~/.nv */
    *ARRAY_ADD(arena, &entries) = NULL;
    return (char **)entries.items;
}

/* One that is stuck must not keep open the pipe from which a script reads our report. */
static int spawn(pid_t *pid, const char *program, int fd, const struct child_order *order)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    struct arena arena = {0};
    sigset_t none;

    sigemptyset(&none);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, fd, STDIN_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    /* Ctrl-C is the parent's to handle. */
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);
    int error = posix_spawn(pid, program, &actions, &attributes,
                            (char *[]){"warpgauge", CHECK_CHILD_COMMAND, NULL},
                            environment_for(order, &arena));
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    arena_free(&arena);
    return error;
}

enum status test_child_start(struct test_child *child, const char *program,
                             const struct child_order *order, struct reason *why)
{
    int pair[2];
    pid_t pid = 0;

    *child = (struct test_child){.fd = -1};
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) != 0)
        return reason_set(why, STATUS_ERROR, "socketpair: %s", strerror(errno));
    int error = send(pair[0], order, sizeof(*order), MSG_NOSIGNAL) < 0
                    ? errno
                    : spawn(&pid, program, pair[1], order);
    close(pair[1]);
    if (error != 0) {
        close(pair[0]);
        return reason_set(why, STATUS_ERROR, "The test's process could not be started: %s",
                          strerror(error));
    }
    *child = (struct test_child){.pid = pid, .fd = pair[0]};
    return STATUS_OK;
}

static void hang_up(struct test_child *child)
{
    if (child->fd >= 0)
        close(child->fd);
    child->fd = -1;
}

bool test_child_receive(struct test_child *child, struct child_message *out)
{
    if (child->fd < 0)
        return false;
    ssize_t size = recv(child->fd, out, sizeof(*out), MSG_DONTWAIT);
    if (size == (ssize_t)sizeof(*out)) {
        out->outcome.why.text[sizeof(out->outcome.why.text) - 1] = '\0';
        text_make_printable(out->outcome.why.text);
        return true;
    }
    if (size >= 0 || (errno != EAGAIN && errno != EINTR))
        hang_up(child);
    return false;
}

void test_child_release(struct test_child *child)
{
    if (child->fd >= 0)
        shutdown(child->fd, SHUT_WR);
}

bool test_child_has_ended(struct test_child *child)
{
    if (child->pid != 0 && waitpid(child->pid, &child->status, WNOHANG) != 0)
        child->pid = 0;
    return child->pid == 0;
}

void test_child_kill(struct test_child *child)
{
    if (child->pid != 0)
        kill(child->pid, SIGKILL);
    hang_up(child);
}
