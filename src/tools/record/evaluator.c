#include "tools/record/evaluator.h"

#include <string.h>

#define FLUSH_EVERY_NS (250 * MS)

static void store(void *context, const struct capture_entry *entry)
{
    struct evaluator *evaluator = context;

    if (evaluator->cannot_write)
        return;
    if (capture_add(evaluator->writer, evaluator->gpu, entry, &evaluator->write_failure) !=
        STATUS_OK) {
        evaluator->cannot_write = true;
    } else if (entry->gap == NULL) {
        evaluator->tally.samples++;
    } else {
        if (evaluator->tally.gaps++ == 0)
            evaluator->first_gap = entry->gap;
        evaluator->tally.gap_ns += entry->end_ns - entry->start_ns;
    }
}

static void flush(struct evaluator *evaluator)
{
    if (!evaluator->cannot_write &&
        capture_flush(evaluator->writer, &evaluator->write_failure) != STATUS_OK)
        evaluator->cannot_write = true;
}

/* False if the session must be rebuilt. */
static bool validate_job(struct validator *validator, const struct evaluation_job *job)
{
    for (size_t i = 0; i < job->batch.count; i++) {
        struct sample sample;
        struct reason why;
        double counters[SET_MAX_METRICS];
        if (session_sample(job->session, &job->batch, i, &sample, counters, &why) != STATUS_OK) {
            validator_interrupt(validator, GAP_ERROR);
            return false;
        }
        validator_sample(validator, &sample, counters, job->decoded_ns);
    }
    return validator_end_batch(validator, job->decoded_ns, job->batch.image_full, job->utilisation);
}

static void do_job(struct evaluator *evaluator, const struct evaluation_job *job)
{
    if (!evaluator->session_is_bad && !validate_job(&evaluator->validator, job))
        evaluator->session_is_bad = true;
    session_recycle_image(job->session, job->batch.image);
    evaluator->wants_utilisation = validator_wants_utilisation(&evaluator->validator);
    if (job->decoded_ns - evaluator->flushed_ns >= FLUSH_EVERY_NS) {
        evaluator->flushed_ns = job->decoded_ns;
        flush(evaluator);
    }
}

static void *work(void *context)
{
    struct evaluator *evaluator = context;

    pthread_mutex_lock(&evaluator->lock);
    while (evaluator->done < evaluator->submitted || !evaluator->closing) {
        if (evaluator->done == evaluator->submitted) {
            pthread_cond_wait(&evaluator->changed, &evaluator->lock);
            continue;
        }
        pthread_mutex_unlock(&evaluator->lock);
        do_job(evaluator, &evaluator->jobs[evaluator->done % evaluator->job_count]);
        pthread_mutex_lock(&evaluator->lock);
        evaluator->done++;
        pthread_cond_broadcast(&evaluator->changed);
    }
    pthread_mutex_unlock(&evaluator->lock);
    return NULL;
}

enum status evaluator_start(struct evaluator *evaluator, struct reason *why)
{
    evaluator->validator.deliver = store;
    evaluator->validator.context = evaluator;
    pthread_mutex_init(&evaluator->lock, NULL);
    pthread_cond_init(&evaluator->changed, NULL);

    int error = pthread_create(&evaluator->thread, NULL, work, evaluator);
    if (error != 0)
        return reason_set(why, STATUS_ERROR, "cannot start a thread: %s", strerror(error));
    return STATUS_OK;
}

static void wait_until_at_most(struct evaluator *evaluator, size_t jobs_out)
{
    pthread_mutex_lock(&evaluator->lock);
    while (evaluator->submitted - evaluator->done > jobs_out)
        pthread_cond_wait(&evaluator->changed, &evaluator->lock);
    pthread_mutex_unlock(&evaluator->lock);
}

struct evaluation_job *evaluator_next_job(struct evaluator *evaluator)
{
    wait_until_at_most(evaluator, evaluator->job_count - 1);
    pthread_mutex_lock(&evaluator->lock);
    if (evaluator->done == evaluator->submitted) /* the first image stays in the cache */
        evaluator->done = evaluator->submitted = 0;
    pthread_mutex_unlock(&evaluator->lock);
    return &evaluator->jobs[evaluator->submitted % evaluator->job_count];
}

void evaluator_submit(struct evaluator *evaluator)
{
    pthread_mutex_lock(&evaluator->lock);
    evaluator->submitted++;
    pthread_cond_broadcast(&evaluator->changed);
    pthread_mutex_unlock(&evaluator->lock);
}

void evaluator_wait(struct evaluator *evaluator)
{
    wait_until_at_most(evaluator, 0);
}

enum status evaluator_finish(struct evaluator *evaluator, int64_t end_ns, struct reason *why)
{
    pthread_mutex_lock(&evaluator->lock);
    evaluator->closing = true;
    pthread_cond_broadcast(&evaluator->changed);
    pthread_mutex_unlock(&evaluator->lock);
    pthread_join(evaluator->thread, NULL);
    validator_finish(&evaluator->validator, end_ns);
    if (evaluator->validator.used_host_clock)
        capture_add_note(evaluator->writer,
                         &(struct capture_note){
                             NOTE_CLOCK, evaluator->gpu, 0,
                             "The samples' time stamps disagreed with the host's clock, so their "
                             "times may be off by a few milliseconds."});
    flush(evaluator);
    if (!evaluator->cannot_write)
        return STATUS_OK;
    *why = evaluator->write_failure;
    return why->status;
}
