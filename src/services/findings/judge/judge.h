/* Turns a node's recent readings into findings. It reads no clock, and does no I/O. */
#pragma once

#include "model/documents/finding.h"
#include "model/fields/processes.h"
#include "services/findings/judge/window.h"

enum {
    JUDGE_EVERY_SECONDS = 5,
    LONGEST_EVIDENCE_SECONDS = 130, /* how far back the readings behind a new finding go */
};

/* Whose work a GPU does, as far as its processes tell. */
struct job_identity {
    enum job_sign {
        SIGN_NONE, /* no process can be seen */
        SIGN_PROGRAM,
        SIGN_CONTAINER,
        SIGN_POD,
        SIGN_SLURM,
        SIGN_SEVERAL,
    } sign;
    char text[72];
};

/* What is kept of one GPU or MIG instance from one judgement to the next. It starts zeroed. */
struct finding_memory {
    struct job_identity job;
    bool has_job;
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
    struct optional_integer nvlinks_up;
    struct window window; /* which ends at the time of the judgement */
    struct finding_memory *memory;
};

/* Call it every JUDGE_EVERY_SECONDS, with all of the node's subjects. `now` is above 0. */
void judge_findings(const struct subject *subjects, size_t count, int64_t now);

const char *finding_kind_name(enum finding_kind kind);
