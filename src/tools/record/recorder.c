#include "tools/record/recorder.h"

#include "sources/nvidia/sampler/liveness.h"

#define ARRIVAL_NS (50 * MS) /* allowed for records to reach the host */
#define OVERRUN_NS (20 * MS) /* sampled past the end, so that the last sample is there */
#define KEEP_ROOM_NS (2 * SECOND)

enum {
    MOST_LAST_DECODES = 64
};

void recorder_cancel(struct recorder *recorder)
{
    session_stop(recorder->session);
    recorder->session = NULL;
}

enum status recorder_open(struct recorder *recorder, struct reason *why)
{
    const struct budget *budget = &recorder->budget;

    recorder->session = session_open(&recorder->device, recorder->selection.counters,
                                     recorder->selection.counter_count, &budget->session, why);
    recorder->room_ns = budget->session.room_ns;
    return recorder->session != NULL ? STATUS_OK : why->status;
}

static enum status begin_session(struct recorder *recorder, struct reason *why)
{
    struct validator *validator = &recorder->evaluator.validator;

    validator->asked_ns = clock_now_ns() - recorder->origin_ns;
    if (session_begin(recorder->session, why) != STATUS_OK) {
        recorder_cancel(recorder);
        return why->status;
    }
    recorder->decoded_ns = clock_now_ns();
    backoff_note_success(&recorder->backoff, recorder->decoded_ns);
    if (recorder->begun_ns == 0) {
        recorder->begun_ns = recorder->decoded_ns;
        validator_begin(validator, recorder->begun_ns - recorder->origin_ns, recorder->duration_ns);
    }
    recorder->evaluator.session_is_bad = false;
    validator_begin_session(validator, recorder->decoded_ns - recorder->origin_ns);
    return STATUS_OK;
}

/* Whatever the cause, all that a recording can do is try again. */
static void retry_later(struct recorder *recorder)
{
    int64_t now_ns = clock_now_ns();

    recorder->retry_ns =
        now_ns + backoff_note_failure(&recorder->backoff, &recording_pace, STATUS_STALLED, now_ns);
}

static void abandon_session(struct recorder *recorder, const char *cause)
{
    evaluator_wait(&recorder->evaluator);
    validator_interrupt(&recorder->evaluator.validator, cause);
    recorder_cancel(recorder);
    retry_later(recorder);
}

static int64_t backlog_ns(const struct recorder *recorder)
{
    return clock_now_ns() - recorder->decoded_ns + ARRIVAL_NS;
}

/* What does not fit is lost, but clearing costs by size: so an image is large only after a delay.
 */
static enum status make_room(struct recorder *recorder, size_t image)
{
    int64_t most_ns = recorder->budget.most_room_ns, usual_ns = recorder->budget.session.room_ns;

    if (backlog_ns(recorder) > usual_ns)
        recorder->room_needed_ns = clock_now_ns();
    if (!recorder->budget.burst && clock_now_ns() - recorder->room_needed_ns > KEEP_ROOM_NS)
        recorder->room_ns = usual_ns;
    do {
        if (backlog_ns(recorder) > recorder->room_ns) {
            recorder->room_ns = min_i64(2 * backlog_ns(recorder), most_ns);
            recorder->room_needed_ns = clock_now_ns();
        }
        if (session_clear_image(recorder->session, image, recorder->room_ns, &recorder->trouble) !=
            STATUS_OK)
            return recorder->trouble.status;
    } while (backlog_ns(recorder) > recorder->room_ns && recorder->room_ns < most_ns);
    return STATUS_OK;
}

static double read_utilisation(const struct recorder *recorder)
{
    struct nvml_utilization rates = {0};

    if (NVML(nvmlDeviceGetUtilizationRates, (recorder->gpu, &rates)) != NVML_OK || rates.gpu > 100)
        return UTILISATION_UNKNOWN;
    return rates.gpu;
}

/* `halted_ns` is NEVER while sampling runs. Returns whether records may be left. */
static bool decode(struct recorder *recorder, int64_t halted_ns, double utilisation)
{
    struct evaluation_job *job = evaluator_next_job(&recorder->evaluator);
    size_t image = (size_t)(job - recorder->evaluator.jobs);

    if (make_room(recorder, image) != STATUS_OK) {
        abandon_session(recorder, GAP_ERROR);
        return false;
    }
    recorder->decoded_ns = min_i64(clock_now_ns(), halted_ns);
    if (session_decode(recorder->session, image, &job->batch, &recorder->trouble) != STATUS_OK) {
        abandon_session(recorder, job->batch.overflow ? GAP_OVERFLOW : GAP_ERROR);
        return false;
    }
    job->session = recorder->session;
    job->decoded_ns = recorder->decoded_ns - recorder->origin_ns;
    job->utilisation = utilisation;
    evaluator_submit(&recorder->evaluator);
    return job->batch.count > 0 && !job->batch.drained && !job->batch.image_full;
}

/* Returns when it is next due. */
static int64_t step_live(struct recorder *recorder)
{
    struct evaluator *evaluator = &recorder->evaluator;

    if (recorder->session != NULL && evaluator->session_is_bad)
        abandon_session(recorder, GAP_ERROR);
    if (recorder->session != NULL) {
        if (clock_now_ns() >= recorder->decoded_ns + DECODE_EVERY_NS)
            decode(recorder, NEVER,
                   evaluator->wants_utilisation ? read_utilisation(recorder) : UTILISATION_UNKNOWN);
    } else if (clock_now_ns() >= recorder->retry_ns &&
               (recorder_open(recorder, &recorder->trouble) != STATUS_OK ||
                begin_session(recorder, &recorder->trouble) != STATUS_OK)) {
        retry_later(recorder);
    }
    return recorder->session != NULL ? recorder->decoded_ns + DECODE_EVERY_NS : recorder->retry_ns;
}

static int64_t step(void *context)
{
    struct recorder *recorder = context;
    int64_t end_ns = recorder->duration_ns == NEVER
                         ? NEVER
                         : recorder->begun_ns + recorder->duration_ns + OVERRUN_NS +
                               2 * recorder->budget.longest_ns;

    if (clock_now_ns() >= end_ns || recorder->evaluator.cannot_write)
        return NEVER;
    return recorder->budget.burst ? end_ns : min_i64(step_live(recorder), end_ns);
}

enum status recorder_begin(struct recorder *recorder, const struct recording_target *target,
                           const struct capture_header *header, struct reason *why)
{
    struct evaluator *evaluator = &recorder->evaluator;

    recorder->origin_ns = target->origin_ns;
    evaluator->writer = target->writer;
    evaluator->job_count = recorder->budget.session.image_count;
    evaluator->validator = (struct validator){.selection = &recorder->selection,
                                              .shortest_ns = recorder->budget.shortest_ns,
                                              .longest_ns = recorder->budget.longest_ns,
                                              .started_ns = target->started_ns};
    if (begin_session(recorder, why) != STATUS_OK || evaluator_start(evaluator, why) != STATUS_OK) {
        recorder_cancel(recorder);
        return why->status;
    }
    evaluator->gpu = capture_add_gpu(target->writer, header);
    recorder->stepper = (struct stepper){.step = step, .context = recorder};
    if (stepper_start(&recorder->stepper, &recorder->trouble) != STATUS_OK)
        recorder->stepper.has_ended = true;
    clock_sleep_ns(2 * recorder->budget.longest_ns); /* the first sample is not used */
    return STATUS_OK;
}

void recorder_halt(struct recorder *recorder)
{
    if (recorder->halted_ns != 0)
        return;
    stepper_stop(&recorder->stepper);
    recorder->last_utilisation = read_utilisation(recorder);
    recorder->halted_ns = clock_now_ns();
    if (recorder->session != NULL)
        session_halt(recorder->session);
}

enum status recorder_finish(struct recorder *recorder, struct reason *why)
{
    recorder_halt(recorder);
    for (int i = 0; i < MOST_LAST_DECODES && recorder->session != NULL; i++) {
        if (!decode(recorder, recorder->halted_ns, recorder->last_utilisation))
            break;
    }

    enum status status =
        evaluator_finish(&recorder->evaluator, recorder->halted_ns - recorder->origin_ns, why);
    recorder_cancel(recorder);
    return status;
}
