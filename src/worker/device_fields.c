#include "worker/device_fields.h"

#include "base/clock.h"
#include "fields/field.h"
#include "worker/device_fields_calls.h"
#include "worker/device_values.h"

#include <stdlib.h>

/* What earlier rounds found out about one field. */
struct history {
    int64_t holds_until_ns; /* `last` is the answer until then */
    struct measurement last;
    struct value_history values;
};

struct device_reader {
    struct nvml_device *device;
    struct history *histories[]; /* by field index, made when first needed */
};

/* A measurement that needs the driver in this round. */
struct task {
    const struct field *field;
    struct history *history;
    struct measurement *out;
    bool done, is_fixed;
};

struct round {
    struct nvml_device *device;
    int64_t now_ns;
    struct task *tasks;
    size_t count;
    const struct reason *fatal; /* once set, further calls are useless and may hang */
};

struct device_reader *device_reader_new(struct nvml_device *device)
{
    struct device_reader *reader =
        xcalloc(1, sizeof(*reader) + field_count() * sizeof(struct history *));

    reader->device = device;
    return reader;
}

void device_reader_free(struct device_reader *reader)
{
    for (size_t i = 0; reader != NULL && i < field_count(); i++)
        free(reader->histories[i]);
    free(reader);
}

static void finish(struct round *round, struct task *task)
{
    enum status status = task->out->why.status;
    int64_t lifetime_ns = task->is_fixed ? NEVER : device_call_lifetime_ns(task->field->nvml.call);

    task->done = true;
    if (status == STATUS_GPU_LOST || status == STATUS_NO_DRIVER)
        round->fatal = &task->out->why;
    if (status == STATUS_OK)
        task->history->values.had_value = true;
    if (status == STATUS_UNSUPPORTED || (status == STATUS_OK && lifetime_ns != 0)) {
        bool for_good = status == STATUS_UNSUPPORTED || lifetime_ns == NEVER;
        task->history->holds_until_ns = for_good ? NEVER : round->now_ns + lifetime_ns;
        task->history->last = *task->out;
    }
}

static bool is_batched(const struct task *task)
{
    return !task->done && task->field->nvml.call <= CALL_THROUGHPUT;
}

static void read_batch(struct round *round)
{
    struct task *end = round->tasks + round->count;
    struct batch batch = {0};

    for (struct task *task = round->tasks; task < end; task++) {
        if (!is_batched(task))
            continue;
        if (task->history->values.had_value ||
            batch_id_is_known(task->field->nvml.argument, &task->out->why))
            values_ask(&batch, task->field->nvml);
        else
            finish(round, task);
    }
    batch_read(&batch, round->device);
    for (struct task *task = round->tasks; task < end; task++) {
        if (!is_batched(task))
            continue;
        values_take(&batch, task->field, &task->history->values, task->out);
        finish(round, task);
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
        number_publish(from_signed((int64_t)answer->parts[part]), field, true, task->out);
    else if (field->type != TYPE_TEXT)
        number_publish(from_unsigned(answer->parts[part]), field, false, task->out);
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
static void read_call(struct round *round, struct nvml_recipe recipe)
{
    struct device_answer answer;

    device_call(round->device, recipe, &answer);
    for (size_t i = 0; i < round->count; i++) {
        struct task *task = &round->tasks[i];
        if (is_same_call(task->field->nvml, recipe)) {
            take_answer(task, &answer);
            finish(round, task);
        }
    }
}

/* Answers at once if the driver is not needed, and else adds a task. */
static void plan(struct device_reader *reader, struct round *round, struct measurement *out)
{
    const struct field *field = field_by_id(out->field_id);

    if (field == NULL || field->kind != KIND_DEVICE) {
        reason_set(&out->why, STATUS_UNSUPPORTED, "this field is not read from NVML");
        out->why.layer = LAYER_ENGINE;
        return;
    }
    if (field->nvml.call == CALL_PEERS)
        return;
    struct history **history = &reader->histories[field_index(field)];
    if (*history == NULL)
        *history = xcalloc(1, sizeof(**history));
    if (round->now_ns < (*history)->holds_until_ns)
        *out = (*history)->last;
    else
        round->tasks[round->count++] =
            (struct task){.field = field, .history = *history, .out = out};
}

void device_reader_read(struct device_reader *reader, struct measurement *measurements,
                        size_t count)
{
    struct round round = {.device = reader->device,
                          .now_ns = clock_now_ns(),
                          .tasks = xcalloc(count, sizeof(struct task))};

    for (size_t i = 0; i < count; i++)
        plan(reader, &round, &measurements[i]);
    read_batch(&round);
    for (size_t i = 0; i < round.count; i++) {
        struct task *task = &round.tasks[i];
        if (task->done)
            continue;
        if (round.fatal != NULL)
            task->out->why = *round.fatal;
        else
            read_call(&round, task->field->nvml);
    }
    free(round.tasks);
}
