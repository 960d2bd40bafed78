#include "compat/dcgmi/profiling.h"

#include "codec/documents.h"
#include "compat/dcgmi/readings.h"
#include "compat/dcgmi/remote.h"
#include "model/fields/field.h"

#define PATIENCE_NS (10 * SECOND)
#define POLL_NS (50 * MS)

enum standing {
    STANDING_UNTRIED,
    STANDING_UNSUPPORTED,
    STANDING_OBSTRUCTED,
    STANDING_PENDING,
    STANDING_MEASURED,
};

static enum standing standing_of(const struct doc_field *reading)
{
    const struct field *field = field_by_id(reading->id);

    if (field == NULL || !field_is_profiling(field))
        return STANDING_UNTRIED;
    if (reading->status == STATUS_OK)
        return STANDING_MEASURED;
    if (reading->status == STATUS_PENDING)
        return STANDING_PENDING;
    return reading->status == STATUS_UNSUPPORTED ? STANDING_UNSUPPORTED : STANDING_OBSTRUCTED;
}

/* Leaves the verdict alone for a GPU that shows no profiling field. */
static void update_verdict(struct arena *arena, const struct doc_gpu *gpu,
                           struct doc_field *verdict)
{
    const struct doc_field *best = NULL;

    FOR_EACH(reading, gpu->fields) {
        if (standing_of(reading) > (best != NULL ? standing_of(best) : STANDING_UNTRIED))
            best = reading;
    }
    if (best == NULL)
        return;
    *verdict = (struct doc_field){.id = best->id, .status = best->status, .source = best->source};
    if (best->reason != NULL) {
        verdict->reason = arena_alloc(arena, 1, sizeof(*verdict->reason));
        codec_copy(&reason_schema, best->reason, arena, verdict->reason);
    }
}

static int await_verdicts(struct invocation *run, const entity_refs *gpus, doc_fields *verdicts)
{
    int64_t deadline_ns = clock_now_ns() + PATIENCE_NS;

    for (;; clock_sleep_ns(POLL_NS)) {
        const struct doc_status *status;
        bool pending = false;
        int outcome = read_status(run, &status);
        for (size_t i = 0; outcome == OUTCOME_OK && i < gpus->count; i++) {
            const struct doc_gpu *gpu = doc_find_gpu(status, gpus->items[i].id);
            if (gpu != NULL)
                update_verdict(&run->arena, gpu, &verdicts->items[i]);
            pending = pending || standing_of(&verdicts->items[i]) == STANDING_PENDING;
        }
        if (!pending || clock_now_ns() >= deadline_ns)
            return outcome;
    }
}

/* The configured fields are tried first, since a new watch would rebuild a running session. */
int profiling_probe(struct invocation *run, const entity_refs *gpus, doc_fields *verdicts)
{
    entity_refs untried = {0};
    int64_t graphics = FIELD_GRAPHICS, interval_ms = 1000;

    for (size_t i = 0; i < gpus->count; i++)
        *ARRAY_ADD(&run->arena, verdicts) = (struct doc_field){.status = STATUS_UNSUPPORTED};
    int outcome = await_verdicts(run, gpus, verdicts);
    for (size_t i = 0; i < gpus->count; i++) {
        if (standing_of(&verdicts->items[i]) <= STANDING_UNSUPPORTED)
            *ARRAY_ADD(&run->arena, &untried) = gpus->items[i];
    }
    if (outcome == OUTCOME_OK && untried.count > 0 &&
        (outcome = readings_watch(run, &untried, &(integer_array){.items = &graphics, .count = 1},
                                  &interval_ms)) == OUTCOME_OK)
        outcome = await_verdicts(run, gpus, verdicts);
    for (size_t i = 0; i < gpus->count; i++)
        explain(arena_printf(&run->arena, "GPU %u, profiling", gpus->items[i].id),
                verdicts->items[i].reason);
    return outcome;
}
