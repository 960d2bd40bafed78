/* For bench/soak.py, which builds it. With the arguments WORLD GPUS PID COUNT, it gives each of the
 * first GPUS that many new processes, from PID up. */
#include "world/world.h"

#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    struct world *world = argc == 5 ? world_map(open(argv[1], O_RDWR | O_CLOEXEC)) : NULL;

    if (world == NULL)
        errx(2, "expected a world, a number of GPUs, the first pid and a count");
    unsigned gpus = (unsigned)strtoul(argv[2], NULL, 10);
    unsigned pid = (unsigned)strtoul(argv[3], NULL, 10);
    unsigned count = (unsigned)strtoul(argv[4], NULL, 10);
    if (gpus > world->gpu_count || count > MAX_PROCESSES)
        errx(2, "there are %u GPUs, with room for %d processes each", world->gpu_count,
             MAX_PROCESSES);
    for (struct gpu *gpu = world->gpus; gpu < world->gpus + gpus; gpu++) {
        /* In place and member by member, so that a reader never meets a pid of 0. */
        for (struct process *at = gpu->processes; at < gpu->processes + count; at++, pid++) {
            at->pid = at->sampled_pid = pid;
            at->kinds = DOES_COMPUTE;
            at->instance = gpu->instances[0].id;
            at->utilization = 10;
            at->memory_mib = 100;
            snprintf(at->name, sizeof(at->name), "work-%u", pid);
        }
        atomic_thread_fence(memory_order_release);
        gpu->process_count = count;
    }
    return 0;
}
