/* Turns a node's recent readings into findings. It reads no clock, and does no I/O. */
#pragma once

#include "model/documents/finding.h"
#include "services/findings/judge/job.h"
#include "services/findings/judge/window.h"

enum {
    JUDGE_EVERY_SECONDS = 5,
    LONGEST_EVIDENCE_SECONDS = 130, /* how far back the readings behind a new finding go */
};

/* What is kept of one GPU or MIG instance from one judgement to the next. It starts zeroed. */
struct finding_memory {
    struct job_identity of_processes, allocation;
    bool knows_processes;
    int64_t job_changed; /* or 0 */
    struct finding_state {
        int64_t since, seen; /* the first and the last second at which it held; 0 if it does not */
        bool is_found;
        struct doc_finding finding;
    } of[FINDING_KINDS];
};

struct subject {
    const char *model;
    int instance_id;                      /* of a MIG instance, or -1 */
    const struct process_list *processes; /* of the whole GPU; NULL if they are not known */
    struct job_identity allocation;       /* by Slurm or Kubernetes; zeroed if none is known */
    struct optional_integer nvlinks_up;
    struct window window; /* which ends at the time of the judgement */
    struct finding_memory *memory;
};

/* By the stronger evidence. */
static inline const struct job_identity *subject_job(const struct subject *subject)
{
    const struct job_identity *seen = &subject->memory->of_processes;

    return subject->allocation.sign > seen->sign ? &subject->allocation : seen;
}

/* Call it every JUDGE_EVERY_SECONDS, with all of the node's subjects. `now` is above 0. */
void judge_findings(const struct subject *subjects, size_t count, int64_t now);

const char *finding_kind_name(enum finding_kind kind);
