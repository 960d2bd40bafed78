/* Diagnostics, one at a time. A child process runs each as dcgmi diag would, so nothing here waits.
 */
#include "compat/wire/commands/diag.h"

#include "base/log.h"
#include "compat/wire/groups.h"
#include "compat/wire/handlers.h"
#include "compat/wire/injection.h"
#include "compat/wire/internal.h"
#include "rpc/server/connections.h"

#include <errno.h>
#include <event2/event.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define LOOK_NS (50 * MS)
#define HEARTBEAT_NS (30 * SECOND)
#define STOP_GRACE_NS (30 * SECOND)

enum {
    DESCRIPTORS = 1 + DIAG_CHILD_CONNECTIONS
};

struct wire_diag {
    struct event *look;     /* pending while there is a child */
    pid_t pid;              /* or 0 */
    struct diag_call *call; /* NULL once the client has gone */
    int64_t stop_ns;        /* NEVER unless it asked for heartbeats */
    int64_t kill_ns;        /* NEVER until it has been told to stop */
};

struct diag_call {
    int file;
    int status; /* DCGM_ST_PENDING until the child has ended */
};

static void stop(struct wire_diag *diag)
{
    if (diag->pid == 0 || diag->kill_ns != NEVER)
        return;
    kill(diag->pid, SIGTERM);
    diag->kill_ns = clock_now_ns() + STOP_GRACE_NS;
}

static void on_look(evutil_socket_t fd, short events, void *context)
{
    struct wire_diag *diag = context;
    int ending = -1;

    (void)fd;
    (void)events;
    if (waitpid(diag->pid, &ending, WNOHANG) == 0) {
        if (clock_now_ns() >= diag->stop_ns)
            stop(diag);
        if (clock_now_ns() >= diag->kill_ns)
            kill(diag->pid, SIGKILL);
        return;
    }
    int status = WIFEXITED(ending) && WEXITSTATUS(ending) == 0      ? DCGM_ST_OK
                 : diag->kill_ns != NEVER                           ? DCGM_ST_DIAG_STOPPED
                 : WIFEXITED(ending) && WEXITSTATUS(ending) >= 0x80 ? WEXITSTATUS(ending) - 0x100
                                                                    : DCGM_ST_NVVS_KILLED;
    log_info("the diagnostic has ended with DCGM's status %d", status);
    if (diag->call != NULL)
        diag->call->status = status != DCGM_ST_PENDING ? status : DCGM_ST_GENERIC_ERROR;
    diag->call = NULL;
    diag->pid = 0;
    event_del(diag->look);
}

static struct wire_diag *diag_of(const struct wire_call *call)
{
    struct wire_diag **diag = &call->client->server->diag;

    if (*diag == NULL) {
        *diag = xcalloc(1, sizeof(**diag));
        (*diag)->look = event_new(call->client->control->loop, -1, EV_PERSIST, on_look, *diag);
    }
    return *diag;
}

void wire_diag_free(struct wire_diag *diag)
{
    if (diag == NULL)
        return;
    stop(diag);
    event_free(diag->look);
    free(diag);
}

/* Returns 0 or an errno value. The descriptors keep their numbers, as a simulation's must. */
static int spawn(pid_t *pid, const int fds[DESCRIPTORS])
{
    char numbers[DESCRIPTORS][16], *arguments[DESCRIPTORS + 3] = {"warpgauge", DIAG_CHILD_COMMAND};
    posix_spawn_file_actions_t actions;

    posix_spawn_file_actions_init(&actions);
    for (size_t i = 0; i < DESCRIPTORS; i++) {
        snprintf(numbers[i], sizeof(numbers[i]), "%d", fds[i]);
        arguments[2 + i] = numbers[i];
        fcntl(fds[i], F_SETFD, 0);
    }
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    int error = posix_spawn(pid, "/proc/self/exe", &actions, NULL, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    fcntl(fds[0], F_SETFD, FD_CLOEXEC);
    return error;
}

static int start_child(const struct wire_call *call, int file, pid_t *pid)
{
    int fds[DESCRIPTORS] = {file}, pair[2];
    size_t count = 1;
    int error = 0;

    if (file < 0 ||
        write(file, call->body, sizeof(struct wire_diag_run)) != sizeof(struct wire_diag_run))
        return file < 0 ? errno : ENOSPC;
    for (; count < DESCRIPTORS && socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) == 0;
         count++) {
        connections_add_helper(call->client->control->connections, pair[0]);
        fds[count] = pair[1];
    }
    error = count == DESCRIPTORS ? spawn(pid, fds) : errno;
    while (count > 1)
        close(fds[--count]);
    return error;
}

static void release(struct wire_call *call)
{
    struct wire_diag *diag = diag_of(call);
    struct diag_call *own = call->state;

    if (diag->call == own) {
        diag->call = NULL;
        stop(diag);
    }
    if (own->file >= 0)
        close(own->file);
}

static int finish(struct wire_call *call, bool late)
{
    const struct diag_call *own = call->state;
    struct wire_diag_run *body = call->body;

    (void)late;
    if (own->status != DCGM_ST_PENDING &&
        pread(own->file, &body->response, sizeof(body->response),
              offsetof(struct wire_diag_run, response)) != sizeof(body->response))
        return DCGM_ST_GENERIC_ERROR;
    return own->status;
}

/* Leaves the child a group's id as the services know it. */
static int check_target(struct wire_call *call, dcgmRunDiag_v10 *run)
{
    uint32_t id = (uint32_t)run->groupId;
    entity_refs members = {0};
    struct group *group;

    if (run->fakeGpuList[0] != '\0')
        return DCGM_ST_NOT_SUPPORTED;
    run->groupId = GROUP_ALL_GPUS;
    if (id == DCGM_GROUP_NULL || id == GROUP_ALL_GPUS || id == DCGM_GROUP_ALL_ENTITIES)
        return DCGM_ST_OK;
    int status = wire_group_find(call, id, &group);
    if (status != DCGM_ST_OK || (status = wire_group_members(call, id, &members)) != DCGM_ST_OK)
        return status;
    FOR_EACH(member, members) {
        if (wire_is_fake(call->client, *member))
            return DCGM_ST_NOT_SUPPORTED;
    }
    run->groupId = (dcgmGpuGrp_t)group_id(group);
    return DCGM_ST_OK;
}

int wire_handle_diag_run(struct wire_call *call)
{
    struct wire_diag_run *body = call->body;
    struct wire_diag *diag = diag_of(call);
    const struct timeval period = clock_timeval(LOOK_NS);
    dcgmGpuGrp_t asked_group = body->run.groupId;

    if (body->run.version != dcgmRunDiag_version10)
        return DCGM_ST_VER_MISMATCH;
    if (body->action != DCGM_POLICY_ACTION_NONE)
        return DCGM_ST_NOT_SUPPORTED;
    int status = diag->pid != 0 ? DCGM_ST_DIAG_ALREADY_RUNNING : check_target(call, &body->run);
    if (status != DCGM_ST_OK)
        return status;

    struct diag_call *own = call->state = arena_alloc(&call->arena, 1, sizeof(*own));
    memset(&body->response, 0, sizeof(body->response));
    body->response.v12.version =
        call->command == WIRE_DIAG_RUN ? dcgmDiagResponse_version12 : dcgmDiagResponse_version11;
    *own = (struct diag_call){memfd_create("diagnostic", MFD_CLOEXEC), DCGM_ST_PENDING};
    call->release = release;
    pid_t pid = 0;
    int error = start_child(call, own->file, &pid);
    body->run.groupId = asked_group;
    if (error != 0) {
        log_warn("cannot start a diagnostic: %s", strerror(error));
        return DCGM_ST_DIAG_BAD_LAUNCH;
    }
    log_info("%s has started a diagnostic", call->client->name);
    bool has_heartbeat = (body->run.flags & DCGM_RUN_FLAGS_ENABLE_HEARTBEAT) != 0;
    *diag = (struct wire_diag){diag->look, pid, own,
                               has_heartbeat ? clock_now_ns() + HEARTBEAT_NS : NEVER, NEVER};
    event_add(diag->look, &period);
    return wire_wait(call, finish, NEVER);
}

int wire_handle_diag_stop(struct wire_call *call)
{
    stop(diag_of(call));
    return DCGM_ST_OK;
}

int wire_handle_diag_heartbeat(struct wire_call *call)
{
    struct wire_diag *diag = diag_of(call);

    if (diag->stop_ns != NEVER)
        diag->stop_ns = clock_now_ns() + HEARTBEAT_NS;
    return DCGM_ST_OK;
}
