#include "compat/dcgmi/profiling.h"

#include "codec/json_text.h"
#include "compat/dcgmi/entities.h"
#include "compat/dcgmi/readings.h"
#include "compat/dcgmi/remote.h"
#include "outputs/status/status.h"

#define PATIENCE_NS (10 * SECOND)
#define POLL_NS (50 * MS)

enum standing {
    STANDING_UNTRIED,
    STANDING_UNSUPPORTED,
    STANDING_OBSTRUCTED,
    STANDING_PENDING,
    STANDING_MEASURED,
};

static enum standing standing_of(const json_t *reading)
{
    const struct field *field = field_by_id((unsigned)member_number(reading, "id"));

    if (field == NULL || !field_is_profiling(field))
        return STANDING_UNTRIED;
    if (member_is(reading, "status", "ok"))
        return STANDING_MEASURED;
    if (member_is(reading, "status", "pending"))
        return STANDING_PENDING;
    return member_is(reading, "status", "unsupported") ? STANDING_UNSUPPORTED : STANDING_OBSTRUCTED;
}

/* Leaves the verdict alone for a GPU that shows no profiling field. */
static void update_verdict(const json_t *gpu, json_t *verdicts, size_t position)
{
    json_t *best = NULL, *reading;
    size_t i;

    json_array_foreach(json_object_get(gpu, "fields"), i, reading) {
        if (standing_of(reading) > standing_of(best))
            best = reading;
    }
    if (best != NULL)
        json_array_set(verdicts, position, best);
}

static int await_verdicts(struct invocation *run, const json_t *gpus, json_t *verdicts)
{
    int64_t deadline_ns = clock_now_ns() + PATIENCE_NS;

    for (;; clock_sleep_ns(POLL_NS)) {
        json_t *status;
        bool pending = false;
        int outcome = ask_status(run, &status);
        for (size_t i = 0; i < json_array_size(gpus); i++) {
            update_verdict(status_gpu(status, json_integer_value(json_array_get(gpus, i))),
                           verdicts, i);
            pending = pending || standing_of(json_array_get(verdicts, i)) == STANDING_PENDING;
        }
        json_decref(status);
        if (outcome != OUTCOME_OK || !pending || clock_now_ns() >= deadline_ns)
            return outcome;
    }
}

/* The configured fields are tried first, since a new watch would rebuild a running session. */
int profiling_probe(struct invocation *run, const json_t *gpus, json_t *verdicts)
{
    json_t *untried = json_array(), *ids = json_pack("[i]", FIELD_GRAPHICS);
    int64_t interval_ms = 1000;

    for (size_t i = 0; i < json_array_size(gpus); i++)
        json_array_append_new(verdicts, json_null());
    int outcome = await_verdicts(run, gpus, verdicts);
    for (size_t i = 0; i < json_array_size(gpus); i++) {
        if (standing_of(json_array_get(verdicts, i)) <= STANDING_UNSUPPORTED)
            json_array_append(untried, json_array_get(gpus, i));
    }
    if (outcome == OUTCOME_OK && json_array_size(untried) > 0 &&
        (outcome = readings_watch(run, untried, ids, &interval_ms)) == OUTCOME_OK)
        outcome = await_verdicts(run, gpus, verdicts);
    for (size_t i = 0; i < json_array_size(gpus); i++) {
        char subject[48];
        snprintf(subject, sizeof(subject), "GPU %d, profiling",
                 (int)json_integer_value(json_array_get(gpus, i)));
        explain(subject, json_array_get(verdicts, i));
    }
    json_decref(untried);
    json_decref(ids);
    return outcome;
}
