#include "worker/device_fields.h"

#include "base/clock.h"
#include "fields/field.h"
#include "worker/device_fields_calls.h"

#include <math.h>
#include <stdlib.h>

/* What earlier rounds found out about one field. */
struct history {
    bool settled; /* `last` is the answer for good */
    bool had_value;
    struct measurement last;
    int64_t totals[2], totals_at_ns; /* of a rate; the time is 0 if there are none */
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
    bool done;
};

struct round {
    struct nvml_device *device;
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

/* Both forms, because a double cannot hold every count exactly. */
struct number {
    int64_t integer;
    double real;
};

static struct number from_unsigned(uint64_t value)
{
    return (struct number){value > INT64_MAX ? INT64_MAX : (int64_t)value, (double)value};
}

static struct number from_real(double value)
{
    return (struct number){fabs(value) < (double)INT64_MAX ? (int64_t)value : INT64_MAX, value};
}

static void set_number(struct task *task, struct number number)
{
    const struct field *field = task->field;

    if (field->scale != 0)
        number = from_real(number.real * field->scale);
    if (!isfinite(number.real) ||
        (field->limit != 0 && (number.real < 0 || number.real > field->limit))) {
        reason_set(&task->out->why, STATUS_IMPLAUSIBLE,
                   "the driver gave a value that cannot be true for this field");
        return;
    }
    task->out->why.status = STATUS_OK;
    task->out->value.integer = number.integer;
    task->out->value.real = number.real;
}

static void finish(struct round *round, struct task *task)
{
    enum status status = task->out->why.status;

    task->done = true;
    if (status == STATUS_GPU_LOST || status == STATUS_NO_DRIVER)
        round->fatal = &task->out->why;
    if (status == STATUS_OK)
        task->history->had_value = true;
    if (status == STATUS_UNSUPPORTED || (status == STATUS_OK && task->field->type == TYPE_TEXT)) {
        task->history->settled = true;
        task->history->last = *task->out;
    }
}

static bool decode_entry(const struct nvml_field_value *entry, struct number *out,
                         struct reason *why)
{
    if (nvml_check(entry->result, why) != STATUS_OK) {
        /* This is how a driver that is older than the field may answer. */
        if (entry->result == NVML_INVALID_ARGUMENT)
            why->status = STATUS_UNSUPPORTED;
        return false;
    }
    switch (entry->type) {
    case NVML_AS_DOUBLE:
        *out = from_real(entry->value.as_double);
        return true;
    case NVML_AS_UINT:
        *out = from_unsigned(entry->value.as_uint);
        return true;
    case NVML_AS_ULONG:
    case NVML_AS_ULONGLONG:
        *out = from_unsigned(entry->value.as_uint64);
        return true;
    case NVML_AS_LONGLONG:
        *out = (struct number){entry->value.as_int64, (double)entry->value.as_int64};
        return true;
    case NVML_AS_INT:
        *out = from_real(entry->value.as_int);
        return true;
    case NVML_AS_USHORT:
        *out = from_unsigned(entry->value.as_ushort);
        return true;
    default:
        reason_set(why, STATUS_ERROR, "the driver gave a value of an unknown type");
        return false;
    }
}

static void take_value(struct task *task, const struct nvml_field_value *entry)
{
    struct reason *why = &task->out->why;
    struct number number;

    if (!decode_entry(entry, &number, why))
        return;
    if (task->field->nvml.call != CALL_SENSOR || number.real != 0)
        set_number(task, number);
    else if (task->history->had_value)
        reason_set(why, STATUS_IMPLAUSIBLE, "the sensor gave no reading");
    else
        reason_set(why, STATUS_UNSUPPORTED, "this GPU has no such sensor");
}

static void take_rate(struct task *task, const struct nvml_field_value entries[2], int64_t now_ns)
{
    struct history *history = task->history;
    int64_t earlier_ns = history->totals_at_ns;
    bool comparable = earlier_ns != 0 && now_ns > earlier_ns;
    double kib = 0;

    history->totals_at_ns = 0;
    for (size_t i = 0; i < ARRAY_LEN(history->totals); i++) {
        struct number total;
        if (!decode_entry(&entries[i], &total, &task->out->why))
            return;
        if (total.integer < 0 || total.integer == INT64_MAX) {
            set_number(task, from_real(NAN));
            return;
        }
        comparable = comparable && total.integer >= history->totals[i];
        kib += (double)(total.integer - history->totals[i]);
        history->totals[i] = total.integer;
    }
    history->totals_at_ns = now_ns;
    if (comparable)
        set_number(task, from_real(kib / to_seconds(now_ns - earlier_ns) / 1000));
    else
        reason_set(&task->out->why, STATUS_PENDING, "a rate needs two readings of its totals");
}

static unsigned entries_needed(const struct task *task)
{
    enum nvml_call call = task->field->nvml.call;

    if (call == CALL_THROUGHPUT)
        return 2;
    return call == CALL_VALUE || call == CALL_SENSOR ? 1 : 0;
}

static int list_entries(const struct round *round, struct nvml_field_value *entries)
{
    int count = 0;

    for (size_t i = 0; i < round->count; i++) {
        struct nvml_recipe recipe = round->tasks[i].field->nvml;
        /* The preset result keeps an entry that the driver skips from reading as 0. */
        for (unsigned n = 0; n < entries_needed(&round->tasks[i]); n++)
            entries[count++] = (struct nvml_field_value){
                .id = recipe.argument + n, .scope = (unsigned)recipe.part, .result = NVML_UNKNOWN};
    }
    return count;
}

static void read_batch(struct round *round)
{
    struct nvml_field_value *entries = xcalloc(2 * round->count, sizeof(*entries));
    int count = list_entries(round, entries);
    int result = count ? NVML(nvmlDeviceGetFieldValues, (round->device, count, entries)) : NVML_OK;
    int64_t now_ns = clock_now_ns();
    const struct nvml_field_value *next = entries;

    for (size_t i = 0; i < round->count; i++) {
        struct task *task = &round->tasks[i];
        if (entries_needed(task) == 0)
            continue;
        if (nvml_check(result, &task->out->why) != STATUS_OK)
            task->history->totals_at_ns = 0;
        else if (task->field->nvml.call == CALL_THROUGHPUT)
            take_rate(task, next, now_ns);
        else
            take_value(task, next);
        next += entries_needed(task);
        finish(round, task);
    }
    free(entries);
}

static void take_answer(struct task *task, const struct device_answer *answer)
{
    struct reason *why = &task->out->why;

    *why = answer->why;
    if (why->status != STATUS_OK)
        return;
    if (task->field->nvml.part >= answer->part_count) {
        reason_set(why, STATUS_UNSUPPORTED, "this driver is too old to report the field");
        why->layer = LAYER_DRIVER;
    } else if (task->field->type != TYPE_TEXT) {
        set_number(task, from_unsigned(answer->parts[task->field->nvml.part]));
    } else if (answer->text[0] == '\0') {
        reason_set(why, STATUS_UNSUPPORTED, "the driver has no text for this field");
    } else {
        TEXT_COPY(task->out->value.text, answer->text);
    }
}

/* Makes one call, and serves every task that needs the same one. */
static void read_call(struct round *round, struct nvml_recipe recipe)
{
    struct device_answer answer;

    device_call(round->device, recipe, &answer);
    for (size_t i = 0; i < round->count; i++) {
        struct task *task = &round->tasks[i];
        if (task->field->nvml.call == recipe.call &&
            task->field->nvml.argument == recipe.argument) {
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
    struct history **history = &reader->histories[field_index(field)];
    if (*history == NULL)
        *history = xcalloc(1, sizeof(**history));
    if ((*history)->settled)
        *out = (*history)->last;
    else
        round->tasks[round->count++] = (struct task){field, *history, out, false};
}

void device_reader_read(struct device_reader *reader, struct measurement *measurements,
                        size_t count)
{
    struct round round = {.device = reader->device, .tasks = xcalloc(count, sizeof(struct task))};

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
