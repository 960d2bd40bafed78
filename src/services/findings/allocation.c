#include "services/findings/allocation.h"

#include <stdio.h>
#include <string.h>

/*
 * What controllers put on all the pods of one job. Pods' names are no evidence: those of a job's
 * workers look just like those of unrelated experiments. The first two make Jobs of their own.
 */
static const char *const job_labels[] = {
    "jobset.sigs.k8s.io/jobset-name",        "training.kubeflow.org/job-name",
    "leaderworkerset.sigs.k8s.io/group-key", "volcano.sh/job-name",
    "batch.kubernetes.io/job-name",
};

static struct job_identity job_of_pod(const struct claim *claim)
{
    struct job_identity job = {SIGN_POD_GROUP, ""};

    for (size_t i = 0; i < ARRAY_LEN(job_labels); i++) {
        FOR_EACH(label, claim->labels) {
            if (strcmp(label->key, job_labels[i]) != 0 || label->value[0] == '\0')
                continue;
            snprintf(job.text, sizeof(job.text), "%s/%zu/%s", claim->namespace, i, label->value);
            return job;
        }
    }
    job.sign = SIGN_POD;
    snprintf(job.text, sizeof(job.text), "%s/%s", claim->namespace, claim->pod);
    return job;
}

static void add(struct job_identity *job, struct job_identity other)
{
    if (other.sign > job->sign)
        *job = other;
    else if (other.sign == job->sign && !job_is_same(job, &other))
        *job = (struct job_identity){SIGN_SEVERAL, ""};
}

void allocation_add(struct job_identity *job, const struct holder_list *holders)
{
    FOR_EACH(id, holders->jobs) {
        struct job_identity slurm = {SIGN_SLURM, ""};
        TEXT_COPY(slurm.text, *id);
        add(job, slurm);
    }
    /* A container of Docker often claims every GPU, so only its processes count. */
    FOR_EACH(pod, holders->pods) {
        if (!pod->claim.is_of_runtime)
            add(job, job_of_pod(&pod->claim));
    }
}
