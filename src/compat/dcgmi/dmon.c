/* dcgmi dmon. */
#include "compat/dcgmi/dmon_stream.h"
#include "compat/dcgmi/dmon_table.h"
#include "compat/dcgmi/groups.h"
#include "compat/dcgmi/readings.h"
#include "compat/dcgmi/remote.h"
#include "compat/dcgmi/selection.h"
#include "model/fields/field.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>

enum {
    MIN_DELAY_MS = 10,
    MAX_DELAY_MS = 86400000,
};

struct shown_entity {
    struct entity_ref entity;
    const char *uuid;
    bool is_gone;
    integer_array told; /* for explain_missing */
};

struct dmon {
    ARRAY_OF(struct shown_entity) rows;
    integer_array ids;
    int64_t delay_ms, rounds;
    bool is_explained[ENTITY_KIND_COUNT]; /* which fields the rows of a kind do not own */
    struct dmon_stream stream;
};

/* With no layout, it judges the field alone, and so may say true of a source that works. */
static bool cannot_be_profiled(struct entity_ref ref, const struct doc_field *reading,
                               const listed_entities *layout)
{
    const struct field *field = field_by_id(reading->id);
    const struct listed_entity *entity = layout != NULL ? entity_find(layout, ref) : NULL;

    if (field == NULL || !field_is_profiling(field) ||
        (reading->status != STATUS_UNSUPPORTED && reading->status != STATUS_NO_LIBRARY &&
         reading->status != STATUS_NO_PERMISSION))
        return false;
    if (entity == NULL || reading->source == SOURCE_COUNT)
        return true;
    const struct doc_sources *sources =
        reading->of == ENTITY_GPU ? &entity->gpu->sources : entity->sources;
    return sources->of[reading->source] == NULL || sources->of[reading->source]->reason != NULL;
}

/* Where DCGM's profiling module would not load, as against a pause or one absent metric. */
static bool is_hopeless(const struct doc_readings *readings, const listed_entities *layout)
{
    FOR_EACH(each, readings->entities) {
        FOR_EACH(reading, each->fields) {
            if (!cannot_be_profiled(each->entity, reading, layout))
                return false;
        }
    }
    return true;
}

/* Only the status document tells how the sources stand, so it is read when all else is in doubt. */
static int check_hope(struct invocation *run, struct dmon *dmon,
                      const struct doc_readings *readings)
{
    const struct doc_status *status;

    if (!is_hopeless(readings, NULL))
        return OUTCOME_OK;
    int outcome = read_status(run, &status);
    if (outcome != OUTCOME_OK)
        return outcome;
    listed_entities layout = entities_of(&run->arena, status);
    if (is_hopeless(readings, &layout))
        return fail_with(OUTCOME_NOT_LOADED,
                         "Unable to set the watches. Profiling is not supported for these fields");
    dmon_stream_resume(&dmon->stream);
    return OUTCOME_OK;
}

static const struct doc_entity_readings *readings_of(const struct doc_readings *readings,
                                                     struct entity_ref entity)
{
    FOR_EACH(each, readings->entities) {
        if (entity_ref_equal(each->entity, entity))
            return each;
    }
    return NULL;
}

/* Returns whether a field has a new reason to be missing. */
static bool explain_row(struct invocation *run, struct shown_entity *row,
                        const struct doc_entity_readings *now)
{
    const struct entity_kind_row *kind = entity_kind_row(row->entity.kind);

    if (now == NULL && !row->is_gone)
        remark("%s %u: the driver no longer lists this %s.", kind->dmon_label, row->entity.id,
               kind->noun);
    row->is_gone = now == NULL;
    if (now == NULL)
        return false;
    if (now->uuid[0] != '\0' && strcmp(now->uuid, row->uuid) != 0) {
        remark("%s %u: the MIG layout has changed, and this id now belongs to %s.",
               kind->dmon_label, row->entity.id, now->uuid);
        row->uuid = arena_text(&run->arena, now->uuid);
        row->told = (integer_array){0};
    }
    return explain_missing(run, row->entity, &now->fields, &row->told);
}

/* The table has no room to mark a value that is not the row's own. */
static void explain_borrowed(const struct doc_entity_readings *row, enum entity_kind owner)
{
    struct buffer ids = {0};

    FOR_EACH(field, row->fields) {
        if (field->of == owner)
            buffer_printf(&ids, "%s%u", ids.length > 0 ? ", " : "", field->id);
    }
    if (ids.length > 0 && row->entity.kind == ENTITY_LINK)
        remark("LINK rows, field %s: only the GPU has a value. Fields 1508 and 1525 to 1533 are "
               "measured for each link.",
               ids.data);
    else if (ids.length > 0)
        remark("%s rows, field %s: the value is that of the whole %s.",
               entity_kind_row(row->entity.kind)->dmon_label, ids.data,
               entity_kind_row(owner)->noun);
    buffer_free(&ids);
}

static void explain_kinds(struct dmon *dmon, const struct doc_readings *readings)
{
    FOR_EACH(row, readings->entities) {
        if (dmon->is_explained[row->entity.kind])
            continue;
        dmon->is_explained[row->entity.kind] = true;
        for (enum entity_kind owner = 0; owner < ENTITY_KIND_COUNT; owner++)
            explain_borrowed(row, owner);
    }
}

static int print_round(struct invocation *run, struct dmon *dmon,
                       const struct doc_readings *readings, int64_t round)
{
    bool has_news = false;

    FOR_EACH(row, dmon->rows)
        has_news |= explain_row(run, row, readings_of(readings, row->entity));
    int outcome = has_news ? check_hope(run, dmon, readings) : OUTCOME_OK;
    if (outcome != OUTCOME_OK)
        return outcome;
    explain_kinds(dmon, readings);
    dmon_start_round(&dmon->ids, round);
    FOR_EACH(row, dmon->rows) {
        const struct doc_entity_readings *now = readings_of(readings, row->entity);
        dmon_print_row(row->entity, now != NULL ? &now->fields : &(doc_fields){0}, &dmon->ids);
    }
    return fflush(stdout) == 0 ? OUTCOME_OK : OUTCOME_GENERIC;
}

static int stop_for(const struct invocation *run, enum dmon_event event)
{
    if (event == DMON_FAILED)
        return fail_to_ask(run, "read the fields", OUTCOME_GENERIC);
    if (event == DMON_INTERRUPTED) {
        puts("\n\ndmon was stopped due to receiving a signal");
        return OUTCOME_OK;
    }
    /* As the next row would, but without holding the counters until then. */
    raise(SIGPIPE);
    remark("cannot write the output: %s", strerror(EPIPE));
    return OUTCOME_GENERIC;
}

static int print_rounds(struct invocation *run, struct dmon *dmon)
{
    for (int64_t round = 0; dmon->rounds == 0 || round < dmon->rounds; round++) {
        struct rpc_reply reply;
        enum dmon_event event = dmon_stream_next(&dmon->stream, &reply);
        if (event != DMON_ROUND)
            return stop_for(run, event);
        int outcome = print_round(run, dmon, reply.readings, round);
        rpc_reply_free(&reply);
        if (outcome != OUTCOME_OK)
            return outcome;
    }
    return OUTCOME_OK;
}

static int add_fieldgroup(struct invocation *run, integer_array *ids)
{
    const struct doc_field_group *fieldgroup;
    int64_t id = 0;
    int outcome = option_number(run, "field-group-id", 0, INT32_MAX, &id);

    if (outcome == OUTCOME_OK)
        outcome = reach_engine(run, FALLBACK_NONE);
    if (outcome == OUTCOME_OK)
        outcome = fieldgroup_find(run, id, &fieldgroup);
    if (outcome != OUTCOME_OK)
        return outcome;
    FOR_EACH(field, fieldgroup->fields) {
        if (field_by_id((unsigned)*field) == NULL)
            return fail_with(OUTCOME_BAD_PARAMETER, "This dcgmi does not know field %" PRId64,
                             *field);
    }
    *ids = fieldgroup->fields;
    return OUTCOME_OK;
}

/* Reaches the engine too. */
static int choose_fields(struct invocation *run, integer_array *ids)
{
    if (option_given(run, "field-group-id"))
        return add_fieldgroup(run, ids);
    int outcome = field_list_parse(run, option_text(run, "field-id"), ids);
    return outcome == OUTCOME_OK ? reach_engine(run, FALLBACK_PRIVATE) : outcome;
}

/* A GPU, then each instance and its compute instances by NVML's ids, then the links. */
static int compare_rows(const void *first, const void *second)
{
    const struct listed_entity *a = first, *b = second;
    const unsigned keys[][2] = {{a->path[0], b->path[0]},
                                {a->ref.kind == ENTITY_LINK, b->ref.kind == ENTITY_LINK},
                                {a->path[1], b->path[1]},
                                {a->ref.kind, b->ref.kind},
                                {a->path[2], b->path[2]}};

    for (size_t i = 0; i < ARRAY_LEN(keys); i++) {
        if (keys[i][0] != keys[i][1])
            return keys[i][0] < keys[i][1] ? -1 : 1;
    }
    return 0;
}

static int start_watch(struct invocation *run, struct dmon *dmon)
{
    int64_t asked_ms = dmon->delay_ms;
    listed_entities chosen;
    entity_refs watched = {0};
    int outcome = option_entities(run, "entity-id", "group-id", &chosen);

    if (outcome != OUTCOME_OK)
        return outcome;
    qsort(chosen.items, chosen.count, sizeof(*chosen.items), compare_rows);
    FOR_EACH(entity, chosen) {
        *ARRAY_ADD(&run->arena, &watched) = entity->ref;
        *ARRAY_ADD(&run->arena, &dmon->rows) = (struct shown_entity){
            .entity = entity->ref, .uuid = arena_text(&run->arena, entity->uuid)};
    }
    dmon->delay_ms = max_i64(asked_ms, MIN_DELAY_MS);
    outcome = readings_watch(run, &watched, &dmon->ids, &dmon->delay_ms);
    if (outcome == OUTCOME_OK && dmon->delay_ms != asked_ms)
        remark("the delay is %" PRId64 " ms, the shortest that the engine allows you",
               dmon->delay_ms);
    return outcome;
}

static int list_fields(const struct invocation *run)
{
    if (option_given(run, "entity-id") || option_given(run, "group-id") ||
        option_given(run, "delay") || option_given(run, "count"))
        return fail_usage("--list takes no other flag");
    dmon_print_fields();
    return OUTCOME_OK;
}

static int run_dmon(struct invocation *run)
{
    if (option_given(run, "list"))
        return list_fields(run);

    struct dmon dmon = {.delay_ms = 1000};
    int outcome = option_number(run, "delay", 1, MAX_DELAY_MS, &dmon.delay_ms);
    if (outcome == OUTCOME_OK)
        outcome = option_number(run, "count", 0, INT32_MAX, &dmon.rounds);
    if (outcome == OUTCOME_OK)
        outcome = choose_fields(run, &dmon.ids);
    if (outcome == OUTCOME_OK)
        outcome = start_watch(run, &dmon);
    if (outcome != OUTCOME_OK)
        return outcome;
    dmon.stream = dmon_stream_open(&run->link.client, dmon.delay_ms);
    outcome = print_rounds(run, &dmon);
    dmon_stream_close(&dmon.stream);
    return outcome;
}

const struct verb dmon_verb = {
    "dmon",
    "Print fields as they are read",
    "dcgmi dmon -e 150,155,1002 -c 5",
    run_dmon,
    {{'e', "field-id", "ID,ID,...", true, "Watch these fields."},
     {'f', "field-group-id", "ID", true, "Watch a field group."},
     {'l', "list", NULL, true, "List the fields."},
     {'i', "entity-id", "LIST", false,
      "GPUs, MIG instances and links, such as 0,i:1 (default: all GPUs)."},
     {'g', "group-id", "ID", false, "The members of a group."},
     {'d', "delay", "MS", false, "The time between rounds (default: 1000)."},
     {'c', "count", "ROUNDS", false, "When to stop (default: 0, never)."}},
};
