/* The thread that evaluates decoded images and writes them, so that decoding need not wait. */
#pragma once

#include "tools/capture/writer.h"
#include "tools/record/budget.h"
#include "tools/record/validator.h"

#include <pthread.h>
#include <stdatomic.h>

/* Each has the session's image of the same number. */
struct evaluation_job {
    struct pm_session *session;
    struct batch batch;
    int64_t decoded_ns; /* from the start of the capture */
    double utilisation;
};

struct sample_tally {
    _Atomic int64_t samples, gaps, gap_ns;
};

/* Starts zeroed. While jobs are out, the caller may touch only the atomic members. */
struct evaluator {
    struct validator validator;
    struct capture_writer *writer;
    int gpu; /* its position in the capture */
    struct reason write_failure;
    int64_t flushed_ns;
    struct sample_tally tally;
    const char *_Atomic first_gap;
    _Atomic bool cannot_write, session_is_bad, wants_utilisation;

    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct evaluation_job jobs[SESSION_MAX_IMAGES];
    size_t job_count, submitted, done;
    bool closing;
};

/* The caller has set the validator's limits, the writer and job_count. */
enum status evaluator_start(struct evaluator *evaluator, struct reason *why);

/* Waits for a free job, which need not be submitted. */
struct evaluation_job *evaluator_next_job(struct evaluator *evaluator);
void evaluator_submit(struct evaluator *evaluator);
void evaluator_wait(struct evaluator *evaluator); /* until no job is out */

/* Ends the thread and the validator, and flushes. */
enum status evaluator_finish(struct evaluator *evaluator, int64_t end_ns, struct reason *why);
