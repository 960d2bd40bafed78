#include "services/findings/judge/job.h"

#include "base/text.h"

#include <string.h>

bool job_is_same(const struct job_identity *a, const struct job_identity *b)
{
    return a->sign == b->sign && strcmp(a->text, b->text) == 0;
}

static struct job_identity job_of_process(const struct gpu_process *process)
{
    const char *texts[] = {[SIGN_CONTAINER] = process->container_id,
                           [SIGN_POD] = process->pod_uid,
                           [SIGN_POD_GROUP] = "",
                           [SIGN_SLURM] = process->job};
    struct job_identity job = {SIGN_SLURM, ""};
    size_t length = 0;

    for (; job.sign > SIGN_PROGRAM; job.sign--) {
        if (texts[job.sign][0] != '\0') {
            TEXT_COPY(job.text, texts[job.sign]);
            return job;
        }
    }
    /* Workers often have their rank in their name. */
    for (const char *c = process->name; *c != '\0'; c++) {
        if (*c < '0' || *c > '9')
            job.text[length++] = *c;
    }
    return job;
}

/* That of the process with the most memory, unless another is known to be somebody else's. */
struct job_identity job_of_processes(const struct process_list *processes, int instance_id)
{
    struct job_identity job = {SIGN_NONE, ""};

    for (unsigned i = 0; i < processes->count; i++) {
        const struct gpu_process *process = &processes->items[i];
        if (process->only_draws || (instance_id >= 0 && process->instance_id != instance_id))
            continue;
        struct job_identity own = job_of_process(process);
        if (job.sign == SIGN_NONE)
            job = own;
        else if (own.sign > SIGN_PROGRAM && !job_is_same(&own, &job))
            return (struct job_identity){SIGN_SEVERAL, ""};
    }
    return job;
}
