/* usage: what the engine and its workers cost. */
#include "rpc/server/command.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

struct process_usage {
    int64_t memory_bytes;
    double cpu_seconds;
};

static bool add_process(struct process_usage *usage, pid_t pid)
{
    struct buffer pages = {0};
    struct timespec used;
    clockid_t clock;
    char path[32];

    snprintf(path, sizeof(path), "/proc/%d/statm", pid);
    const char *resident = buffer_read_file(&pages, path, 4096) == 0 && pages.length > 0
                               ? strchr(pages.data, ' ')
                               : NULL;
    bool known = resident != NULL && clock_getcpuclockid(pid, &clock) == 0 &&
                 clock_gettime(clock, &used) == 0;
    if (known) {
        usage->memory_bytes += strtoll(resident, NULL, 10) * sysconf(_SC_PAGESIZE);
        usage->cpu_seconds += (double)used.tv_sec + (double)used.tv_nsec / 1e9;
    }
    buffer_free(&pages);
    return known;
}

void command_usage(struct call *call)
{
    struct worker_summary workers[4 * MAX_GPUS];
    size_t count = engine_list_workers(call->engine, workers, ARRAY_LEN(workers));
    struct process_usage usage = {0};
    bool known = add_process(&usage, getpid());

    for (size_t i = 0; i < count && i < ARRAY_LEN(workers); i++) {
        if (workers[i].pid != 0 && !add_process(&usage, workers[i].pid) && !workers[i].retiring)
            known = false;
    }
    call->reply.usage.memory_bytes = integer_if(known, usage.memory_bytes);
    call->reply.usage.cpu_seconds = real_if(known, usage.cpu_seconds);
}
