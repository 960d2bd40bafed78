/* Whose work a GPU does. */
#pragma once

#include "model/fields/processes.h"

struct job_identity {
    /* What shows it, from the weakest evidence to the strongest. */
    enum job_sign {
        SIGN_NONE,
        SIGN_PROGRAM,
        SIGN_CONTAINER,
        SIGN_POD,
        SIGN_POD_GROUP, /* the pods of one Kubernetes job */
        SIGN_SLURM,
        SIGN_SEVERAL,
    } sign;
    char text[384]; /* room for a namespace and a pod's name */
};

bool job_is_same(const struct job_identity *a, const struct job_identity *b);

/* By the compute processes of a whole GPU, whose `instance_id` is -1, or of a MIG instance. */
struct job_identity job_of_processes(const struct process_list *processes, int instance_id);
