#include "tools/selftest/trial.h"

#include "base/text.h"
#include "model/fields/field.h"
#include "sources/nvidia/abi/cuda_abi.h"
#include "tools/selftest/gauge.h"

#include <math.h>

#define PATIENCE_NS (2 * SECOND)
#define PATIENCE_AFTER_FAULT_NS (20 * SECOND)
#define XID_WITHIN_NS (5 * SECOND)
enum {
    PAGE_FAULT_XID = 31,
};

static struct doc_check *add_row(struct trial *trial, const char *load, unsigned field_id,
                                 enum result result)
{
    struct doc_check *row = ARRAY_ADD(trial->arena, &trial->report->checks);
    char field[FIELD_NAME_SIZE];

    field_familiar_name(field_by_id(field_id), field);
    *row = (struct doc_check){
        .load = load, .field = arena_text(trial->arena, field), .result = result};
    if (result > trial->report->result)
        trial->report->result = result;
    return row;
}

static void add_reason(struct arena *arena, struct doc_check *row, const struct reason *why,
                       const char *remedy)
{
    char text[sizeof(why->text)];

    TEXT_COPY(text, why->text);
    text_make_printable(text);
    row->reason = arena_alloc(arena, 1, sizeof(*row->reason));
    *row->reason = (struct doc_reason){.status = why->status,
                                       .text = arena_text(arena, text),
                                       .remedy = arena_text(arena, remedy)};
}

static void add_unrun(struct trial *trial, const char *load, unsigned field_id,
                      const struct reason *why)
{
    enum result result = why->status == STATUS_UNSUPPORTED ? RESULT_SKIPPED : RESULT_ERROR;

    add_reason(trial->arena, add_row(trial, load, field_id, result), why, NULL);
}

static bool agrees(struct expectation expected, double measured)
{
    return measured >= expected.low && measured <= expected.high;
}

static void add_comparison(struct trial *trial, const char *load, unsigned field_id,
                           struct expectation expected, double measured)
{
    struct doc_check *row =
        add_row(trial, load, field_id, agrees(expected, measured) ? RESULT_PASS : RESULT_FAIL);

    row->expected = real_if(!isnan(expected.value), expected.value);
    row->low = expected.low;
    row->high = expected.high;
    row->measured = measured;
}

static enum status engine_failure(const struct trial *trial, struct reason *why)
{
    return reason_set(why, STATUS_ERROR, "%s", trial->engine->error);
}

static enum status observe(struct trial *trial, enum load_id id, struct gauge *gauge,
                           struct reason *why)
{
    if (runner_run(trial->runner, id, why) != STATUS_OK)
        return why->status;
    if (!gauge_watch(gauge, &known_loads[id]) || !gauge_measure(gauge))
        return engine_failure(trial, why);
    return runner_run(trial->runner, id, why);
}

static void run_load(struct trial *trial, enum load_id id, const char *name, bool after_fault)
{
    const struct known_load *load = &known_loads[id];
    struct gauge gauge = {.client = trial->engine,
                          .uuid = trial->uuid,
                          .patience_ns = after_fault ? PATIENCE_AFTER_FAULT_NS : PATIENCE_NS};
    struct reason why;
    bool ran = observe(trial, id, &gauge, &why) == STATUS_OK;

    for (size_t i = 0; i < load_check_count(load); i++) {
        const struct check *check = &load->checks[i];
        const struct gauge_field *field = &gauge.fields[i];
        if (!ran) {
            add_unrun(trial, name, check->field_id, &why);
        } else if (field->why.status == STATUS_OK) {
            add_comparison(
                trial, name, check->field_id,
                load_expect(check->basis, &trial->runner->device, &trial->runner->log, field->span),
                field->sum / to_seconds(field->span.to_ns - field->span.from_ns));
        } else {
            bool excused = gauge_is_refusal(field->why.status) && !after_fault;
            add_reason(
                trial->arena,
                add_row(trial, name, check->field_id, excused ? RESULT_SKIPPED : RESULT_FAIL),
                &field->why, field->remedy);
        }
    }
}

void trial_run_load(struct trial *trial, enum load_id load)
{
    run_load(trial, load, known_loads[load].name, false);
}

/* -1 if the engine does not answer. */
static int64_t count_page_faults(const struct trial *trial)
{
    struct rpc_reply reply;
    const struct doc_gpu *gpu =
        gauge_gpu_status(&(struct gauge){.client = trial->engine, .uuid = trial->uuid}, &reply);
    int64_t count = gpu != NULL ? 0 : -1;

    for (size_t i = 0; gpu != NULL && i < gpu->card.xids.count; i++) {
        if (gpu->card.xids.items[i].xid == PAGE_FAULT_XID)
            count = (int64_t)gpu->card.xids.items[i].count;
    }
    rpc_reply_free(&reply);
    return count;
}

static enum status provoke(struct trial *trial, struct reason *why)
{
    if (runner_run(trial->runner, LOAD_BAD_WRITE, why) == STATUS_OK)
        return reason_set(why, STATUS_ERROR, "the write to a bad address did not fail");
    if (why->code != CUDA_ILLEGAL_ADDRESS)
        return why->status;
    runner_stop(trial->runner);
    return runner_start(trial->runner, trial->uuid, why);
}

void trial_run_fault(struct trial *trial)
{
    const char *name = known_loads[LOAD_BAD_WRITE].name;
    int64_t before = count_page_faults(trial), seen = 0;
    struct reason why;

    if ((before < 0 ? engine_failure(trial, &why) : provoke(trial, &why)) != STATUS_OK) {
        add_unrun(trial, name, FIELD_XID, &why);
        return;
    }
    for (int64_t deadline_ns = clock_now_ns() + XID_WITHIN_NS;
         (seen = count_page_faults(trial)) == before && clock_now_ns() < deadline_ns;)
        clock_sleep_ns(50 * MS);
    add_comparison(trial, name, FIELD_XID,
                   (struct expectation){PAGE_FAULT_XID, PAGE_FAULT_XID, PAGE_FAULT_XID},
                   seen > before ? PAGE_FAULT_XID : 0);
    /* The last load again: with other fields, the watch itself would renew the session. */
    run_load(trial, LOAD_HALF_DUTY, "recovery", true);
}
