#include "tools/selftest/runner.h"

#include "base/clock.h"
#include "tools/selftest/bench.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    ANSWER_WITHIN_MS = 30000,
    EXIT_WITHIN_MS = 3000,
};

/* The answer to a request, which is an enum load_id. */
struct answer {
    struct reason why;
    struct cuda_device_facts device;
    struct work_log log;
};

static bool is_readable(int fd, int timeout_ms)
{
    return poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, timeout_ms) > 0;
}

static enum status begin_load(struct bench *bench, const struct known_load *load,
                              struct reason *why)
{
    if (bench_choose(bench, load, why) != STATUS_OK)
        return why->status;
    return load->work != WORK_NONE ? bench_step(bench, why) : STATUS_OK;
}

int runner_main(int count, char **arguments)
{
    struct answer answer = {0};
    struct reason *why = &answer.why;
    static struct bench bench; /* what it holds is in use until the process ends */
    enum load_id id;

    if (count != 2 || recv(STDIN_FILENO, &id, sizeof(id), MSG_PEEK) != sizeof(id)) {
        fprintf(stderr, "%s: only `warpgauge selftest` runs this\n", arguments[0]);
        return 1;
    }
    why->status = bench_open(&bench, arguments[1], why);
    bool is_open = why->status == STATUS_OK;
    while (recv(STDIN_FILENO, &id, sizeof(id), 0) == sizeof(id) && id < LOAD_COUNT) {
        if (is_open && bench.load != &known_loads[id])
            why->status = begin_load(&bench, &known_loads[id], why);
        answer.device = bench.device.facts;
        answer.log = bench.log;
        if (send(STDIN_FILENO, &answer, sizeof(answer), MSG_NOSIGNAL) < 0)
            return 1;
        while (why->status == STATUS_OK && id != LOAD_IDLE && !is_readable(STDIN_FILENO, 0))
            why->status = bench_step(&bench, why);
    }
    return 0;
}

_Noreturn static void become_child(int fd, pid_t parent, const char *uuid)
{
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent || dup2(fd, STDIN_FILENO) < 0)
        _exit(1);
    setenv("CUDA_VISIBLE_DEVICES", uuid, 1);
    setenv("CUDA_CACHE_DISABLE", "1", 1); /* or the compiled PTX is left in ~/.nv */
    execl("/proc/self/exe", "warpgauge", RUNNER_COMMAND, uuid, (char *)NULL);
    _exit(1);
}

enum status runner_start(struct runner *runner, const char *uuid, struct reason *why)
{
    pid_t parent = getpid();
    int pair[2];

    *runner = (struct runner){0};
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) != 0)
        return reason_set(why, STATUS_ERROR, "socketpair: %s", strerror(errno));
    signal(SIGCHLD, SIG_DFL); /* so that the pid stays ours until runner_stop has killed it */
    pid_t pid = fork();
    if (pid == 0)
        become_child(pair[1], parent, uuid);
    if (pid < 0) {
        reason_set(why, STATUS_ERROR, "fork: %s", strerror(errno));
        close(pair[0]);
    } else {
        *runner = (struct runner){.pid = pid, .fd = pair[0]};
    }
    close(pair[1]);
    return pid < 0 ? why->status : runner_run(runner, LOAD_IDLE, why);
}

void runner_stop(struct runner *runner)
{
    if (runner->pid == 0)
        return;
    /* Closing is not enough: an engine that was forked since has the descriptor too. */
    shutdown(runner->fd, SHUT_WR);
    bool has_hung_up = is_readable(runner->fd, EXIT_WITHIN_MS);
    kill(runner->pid, SIGKILL);
    /* A process that is stuck in the driver may outlive SIGKILL. */
    waitpid(runner->pid, NULL, has_hung_up ? 0 : WNOHANG);
    close(runner->fd);
    runner->pid = 0;
}

enum status runner_run(struct runner *runner, enum load_id load, struct reason *why)
{
    struct answer answer;

    if (runner->pid == 0)
        return reason_set(why, STATUS_CRASHED, "the process that runs the loads is gone");
    if (send(runner->fd, &load, sizeof(load), MSG_NOSIGNAL) > 0 &&
        !is_readable(runner->fd, ANSWER_WITHIN_MS)) {
        runner_stop(runner);
        return reason_set(why, STATUS_HUNG, "the process that runs the loads was silent for %d s",
                          ANSWER_WITHIN_MS / 1000);
    }
    if (recv(runner->fd, &answer, sizeof(answer), MSG_DONTWAIT) != sizeof(answer))
        return reason_set(why, STATUS_CRASHED, "the process that runs the loads has died");
    runner->device = answer.device;
    runner->log = answer.log;
    *why = answer.why;
    return why->status;
}
