#include "base/resource_limits.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

#define THREAD_BYTES (16 * MIB) /* more than the usual stack */

void limits_mention_memory(struct reason *why)
{
    static const struct {
        unsigned resource;
        const char *name;
    } limits[] = {{RLIMIT_AS, "address space (RLIMIT_AS)"}, {RLIMIT_DATA, "data (RLIMIT_DATA)"}};

    for (size_t i = 0; i < ARRAY_LEN(limits); i++) {
        size_t length = strlen(why->text);
        struct rlimit limit;
        if (getrlimit(limits[i].resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
            continue;
        snprintf(why->text + length, sizeof(why->text) - length, "; the limit on %s is %llu MiB",
                 limits[i].name, (unsigned long long)(limit.rlim_cur / MIB));
        if (why->status == STATUS_ERROR && why->layer == LAYER_ENGINE)
            why->cause = CAUSE_RESOURCE_LIMIT;
    }
}

static bool has_room_for_thread(void)
{
    void *room =
        mmap(NULL, THREAD_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    return room != MAP_FAILED && munmap(room, THREAD_BYTES) == 0;
}

void limits_explain_start(struct reason *why, const char *what, int error)
{
    /* EAGAIN stands for a lack of memory as well as of process ids. */
    if (error == ENOMEM || (error == EAGAIN && !has_room_for_thread())) {
        reason_set(why, STATUS_ERROR, "cannot start %s: there is no memory for it", what);
        why->layer = LAYER_ENGINE;
        limits_mention_memory(why);
    } else if (error == EAGAIN) {
        reason_set_cause(why, CAUSE_RESOURCE_LIMIT,
                         "cannot start %s: the limit on processes and threads has been reached "
                         "(RLIMIT_NPROC, or the cgroup's pids.max)",
                         what);
    } else if (error == EMFILE) {
        reason_set_cause(
            why, CAUSE_RESOURCE_LIMIT,
            "cannot start %s: the limit on open files (RLIMIT_NOFILE) has been reached", what);
    } else {
        reason_set(why, STATUS_ERROR, "cannot start %s: %s", what, strerror(error));
        why->layer = LAYER_ENGINE;
    }
}
