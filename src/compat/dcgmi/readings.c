#include "compat/dcgmi/readings.h"

#include "codec/json_text.h"
#include "compat/dcgmi/entities.h"
#include "compat/dcgmi/remote.h"

int readings_watch(struct invocation *run, json_t *gpus, json_t *ids, int64_t *interval_ms)
{
    json_t *reply;
    int outcome = ask_engine(run,
                             json_pack("{ss sO sO sI}", "command", "watch", "gpus", gpus, "fields",
                                       ids, "interval_ms", (json_int_t)*interval_ms),
                             "set the watches", &reply);

    *interval_ms = member_number(reply, "interval_ms");
    json_decref(reply);
    return outcome;
}

int readings_next(struct invocation *run, json_t **status)
{
    json_t *reply;
    int outcome = ask_engine(run, request_new("round", NULL), "read the fields", &reply);

    *status = json_incref(json_object_get(reply, "status"));
    json_decref(reply);
    return outcome;
}

int readings_once(struct invocation *run, json_t *gpus, json_t *ids, json_t **status)
{
    int64_t interval_ms = 30000;
    int outcome = readings_watch(run, gpus, ids, &interval_ms);

    *status = NULL;
    return outcome == OUTCOME_OK ? readings_next(run, status) : outcome;
}

json_t *status_gpu(const json_t *status, json_int_t id)
{
    return item_with(json_object_get(status, "gpus"), "gpu", id);
}

json_t *gpu_field(const json_t *gpu, json_int_t id)
{
    return item_with(json_object_get(gpu, "fields"), "id", id);
}

void explain(const char *subject, const json_t *owner)
{
    const json_t *why = json_object_get(owner, "reason");
    /* The engine's own refusals come with advice on its configuration, which is not dcgmi's. */
    bool advises = !member_is(why, "status", "unsupported") || !member_is(why, "layer", "engine");

    if (why != NULL)
        remark("%s: %s: %s.%s%s", subject, member_text(why, "status"), member_text(why, "text"),
               advises ? " " : "", advises ? member_text(why, "remedy") : "");
}

void explain_gpu(const json_t *gpu)
{
    char subject[24];

    snprintf(subject, sizeof(subject), "GPU %d", (int)member_number(gpu, "gpu"));
    explain(subject, json_object_get(json_object_get(gpu, "sources"), "nvml"));
}

static bool is_news(const json_t *gpu, const json_t *field, json_t *told)
{
    char key[96];

    snprintf(key, sizeof(key), "%d %d %s", (int)member_number(gpu, "gpu"),
             (int)member_number(field, "id"), member_text(field, "status"));
    return !member_is(field, "status", "ok") && !member_is(field, "status", "pending") &&
           json_object_get(told, key) == NULL && json_object_set_new(told, key, json_true()) == 0;
}

/* Fields that share a reason share a line. */
void explain_missing(const json_t *gpu, json_t *told)
{
    const json_t *fields = json_object_get(gpu, "fields"), *field;
    struct buffer subject = {0};
    size_t i;

    json_array_foreach(fields, i, field) {
        if (!is_news(gpu, field, told))
            continue;
        buffer_clear(&subject);
        buffer_printf(&subject, "GPU %d, field %d", (int)member_number(gpu, "gpu"),
                      (int)member_number(field, "id"));
        for (size_t j = i + 1; j < json_array_size(fields) && subject.length < 100; j++) {
            const json_t *other = json_array_get(fields, j);
            if (json_equal(json_object_get(field, "reason"), json_object_get(other, "reason")) &&
                is_news(gpu, other, told))
                buffer_printf(&subject, ", %d", (int)member_number(other, "id"));
        }
        explain(subject.data, field);
    }
    buffer_free(&subject);
}

int fail_without_gpus(const json_t *status, enum outcome outcome)
{
    explain("no GPU", json_object_get(status, "driver"));
    return fail_with(outcome, "There is no GPU to read");
}
