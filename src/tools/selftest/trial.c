#include "tools/selftest/trial.h"

#include "codec/json_text.h"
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

const char *result_name(enum result result)
{
    static const char *const names[] = {[RESULT_SKIPPED] = "skipped",
                                        [RESULT_PASS] = "pass",
                                        [RESULT_ERROR] = "error",
                                        [RESULT_FAIL] = "fail"};

    return names[result];
}

static json_t *add_row(struct trial *trial, const char *load, unsigned field_id, enum result result)
{
    char field[FIELD_NAME_SIZE];

    field_familiar_name(field_by_id(field_id), field);
    json_t *row =
        json_pack("{ss ss ss}", "load", load, "field", field, "result", result_name(result));
    json_array_append_new(trial->checks, row);
    if (result > trial->result)
        trial->result = result;
    return row;
}

static void add_reason(json_t *row, const struct reason *why, const char *remedy)
{
    json_object_set_new(row, "reason",
                        json_pack("{ss so so}", "status", status_name(why->status), "text",
                                  json_text(why->text), "remedy", json_text(remedy)));
}

static void add_unrun(struct trial *trial, const char *load, unsigned field_id,
                      const struct reason *why)
{
    enum result result = why->status == STATUS_UNSUPPORTED ? RESULT_SKIPPED : RESULT_ERROR;

    add_reason(add_row(trial, load, field_id, result), why, NULL);
}

static bool agrees(struct expectation expected, double measured)
{
    return measured >= expected.low && measured <= expected.high;
}

static void add_comparison(struct trial *trial, const char *load, unsigned field_id,
                           struct expectation expected, double measured)
{
    json_object_update_new(
        add_row(trial, load, field_id, agrees(expected, measured) ? RESULT_PASS : RESULT_FAIL),
        json_pack("{so sf sf sf}", "expected",
                  isnan(expected.value) ? json_null() : json_real(expected.value), "low",
                  expected.low, "high", expected.high, "measured", measured));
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
static json_int_t count_page_faults(const struct trial *trial)
{
    json_t *gpu = gauge_gpu_status(&(struct gauge){.client = trial->engine, .uuid = trial->uuid});
    const json_t *xids = json_object_get(gpu, "xids");
    json_int_t count = gpu != NULL ? 0 : -1;

    for (size_t i = 0; i < json_array_size(xids); i++) {
        const json_t *xid = json_array_get(xids, i);
        if (json_integer_value(json_object_get(xid, "xid")) == PAGE_FAULT_XID)
            count = json_integer_value(json_object_get(xid, "count"));
    }
    json_decref(gpu);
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
    json_int_t before = count_page_faults(trial), seen = 0;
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
