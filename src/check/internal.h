/* The state that the files of a running check share. */
#pragma once

#include "check/check.h"
#include "check/child.h"
#include "check/judge/judge.h"

#define DEFAULT_SILENCE_NS (60 * SECOND)

/* One child and what follows it. */
struct test_run {
    enum {
        RUN_IDLE,
        RUN_WORKING,
        RUN_ENDING, /* until the child has gone and the GPU has been read again */
    } phase;
    enum check_test test;
    struct gpu_evidence *gpus[2]; /* the second is the peer, or NULL */
    struct load_attempt *attempt;
    struct test_child child;
    struct load_window load;
    int64_t duration_ns, started_ns, ended_ns;
    int64_t silent_ns, spent_ns, loaded_ns; /* without the time in which this process was held up */
};

struct gpu_claim {
    int name, file; /* descriptors, or -1 */
};
#define NO_CLAIM ((struct gpu_claim){-1, -1})

struct gpu_progress {
    struct test_run own;
    struct test_run *run; /* its own or its peer's; NULL while it rests */
    enum check_test next;
    bool was_loaded;
    struct gpu_claim claim;
};

struct checking {
    const struct check_request *request;
    const struct check_setting *setting;
    struct check_report *report;
    struct arena arena;
    struct node_evidence node;
    struct gpu_progress *progress; /* one for each GPU of the node */
    struct test_run library;       /* which loads CUDA's */
    ARRAY_OF(struct test_child) killed;
    int64_t deadline_ns, interval_ns;
    scalar_array supported_fields; /* by any of the chosen GPUs */
    bool has_pairs;
};

static inline struct gpu_progress *progress_of(const struct checking *check,
                                               const struct gpu_evidence *gpu)
{
    return &check->progress[gpu - check->node.gpus.items];
}

static inline bool wants_test(const struct checking *check, enum check_test test)
{
    return (check->request->tests & CHECK_BIT(test)) != 0;
}

/* check.c. The first returns false, and the first ending stands. */
bool check_end(struct checking *check, enum check_ending ending, const char *error);
bool check_goes_on(struct checking *check); /* unless it is cancelled or out of time */

/* survey.c: the engine's word on the GPUs. False if the check has ended. */
bool survey_node(struct checking *check);
void survey_take_status(struct checking *check, const struct doc_status *status, int64_t asked_ns);

/* choice.c: sets is_chosen and the exemptions. */
bool choose_gpus(struct checking *check, const struct doc_status *status);

/* host.c */
void host_look(struct checking *check);

/* claim.c. False only if another check has the GPU. */
bool claim_take(struct checking *check, const char *uuid, struct gpu_claim *claim);
void claim_release(struct gpu_claim *claim);

/* test_run.c */
void run_start(struct checking *check, struct test_run *run);
void run_advance(struct checking *check, struct test_run *run, int64_t passed_ns);
void run_stop(struct checking *check, struct test_run *run);

/* schedule.c: starts what can start. False once nothing runs and nothing is left. */
bool schedule_tests(struct checking *check);
void tell_progress(struct checking *check, const struct gpu_evidence *gpu, enum check_test test,
                   double done);
void tell_result(struct checking *check, const struct gpu_evidence *gpu, enum check_test test);
