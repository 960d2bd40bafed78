#include "sources/nvidia/nvml/device_fields.h"

#include "base/clock.h"
#include "model/fields/field.h"
#include "model/fields/processes.h"
#include "model/fields/range.h"
#include "sources/nvidia/nvml/busy_cycle.h"
#include "sources/nvidia/nvml/device_fields_calls.h"
#include "sources/nvidia/nvml/device_values.h"

#include <stdlib.h>

/* What earlier rounds found out about one field. */
struct field_history {
    int64_t holds_until_ns; /* `last` is the answer until then */
    struct measurement last;
    bool had_value;
    bool spoils_batch;   /* its call failed as a whole when it was asked for alone */
    bool asks_each_link; /* the batch does not tell which links are up */
};

struct device_reader {
    struct nvml_device *device;
    char driver_version[NVML_TEXT_SIZE];
    struct busy_cycle busy;
    struct field_history *histories[]; /* by field index, made when first needed */
};

/* A measurement that needs the driver in this round. */
struct task {
    const struct field *field; /* NULL if it is for `read_other` */
    struct field_history *history;
    struct measurement *out;
    bool done, is_fixed;
    bool alone; /* it stays out of the shared batch */
};

struct round {
    struct device_reader *reader;
    struct task *tasks;
    size_t count;
    const struct reason *fatal; /* once set, further calls are useless and may hang */
};

struct device_reader *device_reader_new(struct nvml_device *device)
{
    struct device_reader *reader =
        xcalloc(1, sizeof(*reader) + field_count() * sizeof(struct field_history *));

    reader->device = device;
    return reader;
}

void device_reader_free(struct device_reader *reader)
{
    for (size_t i = 0; reader != NULL && i < field_count(); i++)
        free(reader->histories[i]);
    free(reader);
}

static bool is_fatal(enum status status)
{
    return status == STATUS_GPU_LOST || status == STATUS_NO_DRIVER;
}

/* A refusal or a wild value is not kept: the engine decides when to ask again. */
static void finish(struct round *round, struct task *task, int64_t at_ns)
{
    enum status status = task->out->why.status;

    task->done = true;
    task->out->at_ns = at_ns;
    if (is_fatal(status))
        round->fatal = &task->out->why;
    if (status != STATUS_OK || task->field == NULL ||
        !field_can_have(task->field, task->out->value.real))
        return;
    int64_t lifetime_ns = task->is_fixed ? NEVER : device_call_lifetime_ns(task->field->nvml.call);
    task->history->had_value = true;
    if (lifetime_ns != 0) {
        task->history->holds_until_ns = lifetime_ns == NEVER ? NEVER : at_ns + lifetime_ns;
        task->history->last = *task->out;
        task->history->last.at_ns = 0; /* it holds whenever it is asked for */
    }
}

static bool is_batched(const struct task *task)
{
    if (task->done || task->field == NULL)
        return false;
    return task->field->nvml.call <= CALL_THROUGHPUT ||
           (task->field->nvml.call == CALL_LINKS_UP && !task->history->asks_each_link);
}

static bool shares_batch(const struct task *task, const struct task *first)
{
    return is_batched(task) && (task == first || (!task->alone && !first->alone));
}

static void read_outside_busy_time(struct device_reader *reader, struct value_batch *batch)
{
    clock_sleep_ns(busy_cycle_wait_ns(&reader->busy, clock_now_ns()));
    int64_t cpu_ns = clock_thread_cpu_ns();
    batch_read(batch, reader->device);
    busy_cycle_learn(&reader->busy, batch->asked_ns, clock_thread_cpu_ns() - cpu_ns);
}

/* If the call fails as a whole, one field may be the cause, so each is left to be read alone. */
static void read_batch(struct round *round, struct task *first)
{
    struct task *end = round->tasks + round->count;
    struct value_batch batch = {0};
    size_t asked = 0;
    bool asks_energy = false;

    for (struct task *task = first; task < end; task++) {
        if (!shares_batch(task, first))
            continue;
        if (task->history->had_value ||
            batch_id_is_known(task->field->nvml.argument, round->reader->driver_version,
                              &task->out->why)) {
            values_ask(&batch, task->field->nvml);
            asked++;
            asks_energy |= task->field->id == FIELD_ENERGY;
        } else {
            finish(round, task, clock_now_ns());
        }
    }
    if (asks_energy)
        read_outside_busy_time(round->reader, &batch);
    else
        batch_read(&batch, round->reader->device);

    bool spoilt = batch.why.status != STATUS_OK && !is_fatal(batch.why.status) &&
                  batch.why.code != NVML_FUNCTION_NOT_FOUND;
    /* Backwards, since whether the others share the batch depends on the first. */
    for (size_t left = (size_t)(end - first); left-- > 0;) {
        struct task *task = first + left;
        if (!shares_batch(task, first))
            continue;
        if (spoilt && asked > 1) {
            task->alone = true;
            continue;
        }
        batch.met_skipped = false;
        values_take(&batch, task->field, task->history->had_value, task->out);
        /* Driver 580 answers no further entry once it has refused a chip-to-chip one. */
        if (task != first && batch.met_skipped) {
            task->out->why = (struct reason){0};
            continue; /* it joins the next batch */
        }
        task->history->spoils_batch = spoilt;
        if (task->field->nvml.call == CALL_LINKS_UP &&
            task->out->why.status == STATUS_UNSUPPORTED) {
            task->history->asks_each_link = true;
            task->out->why = (struct reason){0};
            continue;
        }
        finish(round, task, batch.read_ns);
    }
    batch_clear(&batch);
}

static bool is_by_link(struct nvml_recipe recipe)
{
    return recipe.call == CALL_LINK_ERRORS || recipe.call == CALL_LINKS_UP;
}

static void take_answer(struct task *task, const struct device_answer *answer)
{
    const struct field *field = task->field;
    size_t part = is_by_link(field->nvml) ? 0 : (uint8_t)field->nvml.part;
    struct reason *why = &task->out->why;

    *why = answer->why;
    task->is_fixed = answer->is_fixed;
    if (why->status != STATUS_OK)
        return;
    if (answer->missing[part] != NULL)
        *why = *answer->missing[part];
    else if (answer->is_signed)
        number_publish(from_signed((int64_t)answer->parts[part]), field, task->out);
    else if (field->type != TYPE_TEXT)
        number_publish(from_unsigned(answer->parts[part]), field, task->out);
    else if (answer->texts[part][0] == '\0')
        reason_set(why, STATUS_UNSUPPORTED, "the driver has no text for this field");
    else
        TEXT_COPY(task->out->value.text, answer->texts[part]);
}

static bool is_same_call(struct nvml_recipe a, struct nvml_recipe b)
{
    return a.call == b.call && a.argument == b.argument && (a.part == b.part || !is_by_link(a));
}

/* Makes one call, and serves every task that needs the same one. */
static void read_call(struct round *round, struct nvml_recipe recipe, int64_t give_up_ns)
{
    struct device_answer answer;

    device_call(round->reader->device, recipe, give_up_ns, &answer);
    int64_t at_ns = clock_now_ns();
    for (size_t i = 0; i < round->count; i++) {
        struct task *task = &round->tasks[i];
        if (task->field != NULL && is_same_call(task->field->nvml, recipe)) {
            take_answer(task, &answer);
            task->out->attempt = answer.given_up ? ATTEMPT_GIVEN_UP : ATTEMPT_MADE;
            finish(round, task, at_ns);
        }
    }
}

/* Answers at once if the driver is not needed, and else adds a task. */
static void plan(struct device_reader *reader, struct round *round, struct measurement *out,
                 int64_t now_ns)
{
    const struct field *field = field_by_id(out->field_id);

    if (out->field_id == FIELD_PROCESSES || field_is_of_peers(out->field_id)) {
        round->tasks[round->count++] = (struct task){.out = out};
        return;
    }
    if (field == NULL || field->kind != KIND_DEVICE) {
        reason_set(&out->why, STATUS_UNSUPPORTED, "this field is not read from NVML");
        out->why.layer = LAYER_ENGINE;
        return;
    }
    struct field_history **history = &reader->histories[field_index(field)];
    if (*history == NULL)
        *history = xcalloc(1, sizeof(**history));
    if (now_ns < (*history)->holds_until_ns)
        *out = (*history)->last;
    else
        round->tasks[round->count++] = (struct task){
            .field = field, .history = *history, .out = out, .alone = (*history)->spoils_batch};
}

static void carry_out(struct round *round, struct task *task, const struct round_terms *terms,
                      int64_t give_up_ns)
{
    if (task->field == NULL) {
        terms->read_other(terms->context, task->out, give_up_ns);
        finish(round, task, clock_now_ns());
        return;
    }
    while (is_batched(task))
        read_batch(round, task);
    if (!task->done)
        read_call(round, task->field->nvml, give_up_ns);
}

void device_reader_read(struct device_reader *reader, struct measurement *measurements,
                        size_t count, const struct round_terms *terms)
{
    struct round round = {.reader = reader, .tasks = xcalloc(count, sizeof(struct task))};
    int64_t began_ns = clock_now_ns();

    for (size_t i = 0; i < count; i++)
        plan(reader, &round, &measurements[i], began_ns);
    for (size_t i = 0; i < round.count; i++) {
        struct task *task = &round.tasks[i];
        if (task->done)
            continue;
        int64_t now_ns = clock_now_ns();
        bool for_guest = (size_t)(measurements + count - task->out) <= terms->guest_count;
        if (round.fatal != NULL)
            task->out->why = *round.fatal;
        else if (now_ns >= terms->stop_ns && i > 0)
            task->out->attempt = ATTEMPT_PUT_OFF;
        else
            carry_out(&round, task, terms, for_guest ? now_ns + terms->guest_patience_ns : NEVER);
    }
    free(round.tasks);
}
