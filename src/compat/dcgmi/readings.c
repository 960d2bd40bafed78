#include "compat/dcgmi/readings.h"

#include "compat/dcgmi/remote.h"
#include "model/fields/field.h"

#include <string.h>

int readings_watch(struct invocation *run, const entity_refs *entities, const integer_array *ids,
                   int64_t *interval_ms)
{
    struct rpc_request request = {.command = RPC_WATCH,
                                  .watch = {.entities = *entities, .interval_ms = *interval_ms}};
    struct rpc_reply reply;

    FOR_EACH(id, *ids)
        *ARRAY_ADD(&run->arena, &request.watch.fields) = scalar_integer(*id);
    int outcome = ask(run, &request, "set the watches", &reply);
    *interval_ms = reply.interval_ms;
    return outcome;
}

int readings_once(struct invocation *run, const entity_refs *entities, const integer_array *ids,
                  const struct doc_status **status)
{
    struct rpc_reply reply = {0};
    int64_t interval_ms = 30000;
    int outcome = readings_watch(run, entities, ids, &interval_ms);

    if (outcome == OUTCOME_OK)
        outcome = ask(run, &(struct rpc_request){.command = RPC_ROUND}, "read the fields", &reply);
    *status = reply.status;
    return outcome;
}

static bool has_pending(const struct doc_status *status)
{
    FOR_EACH(gpu, status->gpus) {
        FOR_EACH(field, gpu->fields) {
            if (field->status == STATUS_PENDING)
                return true;
        }
    }
    return false;
}

int readings_settled(struct invocation *run, const entity_refs *entities, const integer_array *ids,
                     const struct doc_status **status)
{
    int64_t deadline_ns = clock_now_ns() + CLIENT_TIMEOUT_NS;
    int outcome = readings_once(run, entities, ids, status);

    while (outcome == OUTCOME_OK && has_pending(*status) && clock_now_ns() < deadline_ns) {
        struct rpc_reply reply;
        clock_sleep_ns(SECOND / 2);
        outcome = ask(run, &(struct rpc_request){.command = RPC_ROUND}, "read the fields", &reply);
        *status = reply.status;
    }
    return outcome;
}

/* Reading any field makes the engine read the MIG layout too. */
int read_layout(struct invocation *run, const struct doc_status **status)
{
    struct entity_ref every_gpu = {ENTITY_GPU, ENTITY_EVERY};
    int64_t ids[] = {FIELD_MIG_MODE, FIELD_LINKS_UP};

    if ((*status)->gpus.count == 0)
        return OUTCOME_OK;
    return readings_once(run, &(entity_refs){.items = &every_gpu, .count = 1},
                         &(integer_array){.items = ids, .count = ARRAY_LEN(ids)}, status);
}

const struct doc_field *reading_of(const struct doc_status *status, unsigned gpu, unsigned field)
{
    const struct doc_gpu *found = doc_find_gpu(status, gpu);

    return found != NULL ? doc_find_field(&found->fields, field) : NULL;
}

bool is_unread(const struct doc_field *reading)
{
    return reading == NULL ||
           (reading->status != STATUS_OK && reading->status != STATUS_UNSUPPORTED);
}

struct link_ends link_ends_of(const struct doc_field *reading)
{
    return topology_links(
        reading != NULL && reading->value.kind == SCALAR_TEXT ? reading->value.text : "");
}

static struct shown show(const struct doc_field *reading)
{
    struct shown shown = {"Not Specified"};

    if (reading == NULL)
        return shown;
    if (reading->value.kind == SCALAR_TEXT)
        TEXT_COPY(shown.text, reading->value.text);
    else if (scalar_number(reading->value).known)
        snprintf(shown.text, sizeof(shown.text), "%g", scalar_number(reading->value).value);
    else if (reading->status == STATUS_UNSUPPORTED)
        TEXT_COPY(shown.text, "Not Supported");
    else if (reading->status == STATUS_NO_PERMISSION)
        TEXT_COPY(shown.text, "Insf. Permission");
    return shown;
}

struct shown show_common(const struct doc_status *status, const entity_refs *gpus, unsigned field)
{
    struct shown first = show(reading_of(status, gpus->items[0].id, field));

    FOR_EACH(gpu, *gpus) {
        struct shown other = show(reading_of(status, gpu->id, field));
        if (strcmp(first.text, other.text) != 0)
            return (struct shown){VALUES_DIFFER};
    }
    return first;
}

bool explain_unread(const struct doc_status *status, unsigned gpu)
{
    const struct doc_gpu *found = doc_find_gpu(status, gpu);

    if (found == NULL) {
        remark("GPU %u: the driver no longer lists it.", gpu);
        return true;
    }
    FOR_EACH(field, found->fields) {
        if (is_unread(field)) {
            explain_gpu(gpu, field->reason);
            return true;
        }
    }
    return false;
}

void explain(const char *subject, const struct doc_reason *why)
{
    if (why == NULL)
        return;
    /* The engine's own refusals come with advice on its configuration, which is not dcgmi's. */
    bool advises = why->status != STATUS_UNSUPPORTED || why->layer != LAYER_ENGINE;
    remark("%s: %s: %s.%s%s", subject, status_name(why->status), why->text, advises ? " " : "",
           advises ? why->remedy : "");
}

void explain_gpu(unsigned id, const struct doc_reason *why)
{
    char subject[24];

    snprintf(subject, sizeof(subject), "GPU %u", id);
    explain(subject, why);
}

/* `told` has a bit for each status, in the place of the field's first mention. */
static bool is_news(const doc_fields *fields, const struct doc_field *field, integer_array *told)
{
    if (field->reason == NULL || field->status == STATUS_PENDING)
        return false;
    int64_t *statuses = &told->items[doc_find_field(fields, field->id) - fields->items];
    int64_t before = *statuses;
    *statuses |= INT64_C(1) << field->status;
    return *statuses != before;
}

static bool is_same_reason(const struct doc_reason *a, const struct doc_reason *b)
{
    return b != NULL && a->status == b->status && a->layer == b->layer && a->code == b->code &&
           strcmp(a->text, b->text) == 0 && strcmp(a->remedy, b->remedy) == 0;
}

/* Fields that share a reason share a line. */
bool explain_missing(struct invocation *run, struct entity_ref entity, const doc_fields *fields,
                     integer_array *told)
{
    struct buffer subject = {0};

    while (told->count < fields->count)
        *ARRAY_ADD(&run->arena, told) = 0;
    FOR_EACH(field, *fields) {
        if (!is_news(fields, field, told))
            continue;
        buffer_clear(&subject);
        buffer_printf(&subject, "%s %u, field %u", entity_kind_row(entity.kind)->dmon_label,
                      entity.id, field->id);
        FOR_EACH(other, *fields) {
            if (other > field && subject.length < 100 &&
                is_same_reason(field->reason, other->reason) && is_news(fields, other, told))
                buffer_printf(&subject, ", %u", other->id);
        }
        explain(subject.data, field->reason);
    }
    bool has_told = subject.length > 0;
    buffer_free(&subject);
    return has_told;
}

int fail_without_gpus(const struct doc_reason *why, enum outcome outcome)
{
    explain("no GPU", why);
    return fail_with(outcome, "There is no GPU to read");
}
