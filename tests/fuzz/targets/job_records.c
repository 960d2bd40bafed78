/* The records of a state file, as one JSON object by kind and key, taken up by an engine. */
#include "engine/launcher.h"
#include "services/jobs/records.h"
#include "services/jobs/saved.h"
#include "surroundings.h"

#include <event2/event.h>
#include <jansson.h>

static void check_jobs(struct jobs *jobs, const struct record_set *saved, struct arena *arena)
{
    struct job_name name;

    FOR_EACH(record, saved->list) {
        const struct saved_job *job = record->body;
        struct refusal why = {0};
        struct doc_job *report;
        if (record->kind != &running_kind || record_set_find(saved, &finished_kind, record->key))
            continue;
        REQUIRE(job_name_parse(record->key, &name) &&
                jobs_report(jobs, &name, arena, &report, &why) && report != NULL);
        REQUIRE(report->gpus.count == job->gpus.count &&
                report->instances.count == job->instances.count);
    }
    jobs_find_pid(jobs, 4242, &name);
}

static void check_groups(struct groups *groups, const struct record_set *saved, struct arena *arena)
{
    doc_groups list = groups_list(groups, arena);
    struct refusal why = {0};
    size_t count = 0;
    int64_t id = -1;

    FOR_EACH(record, saved->list)
        count += record->kind == &group_kind;
    REQUIRE(list.count >= count);
    REQUIRE(groups_create(groups, OPERATORS, "new", &(struct members){0}, &id, &why) ||
            list.count >= MAX_GROUPS);
    FOR_EACH(group, list)
        REQUIRE(group->id != id);
}

/* The loop never runs, so the engine starts no worker and has no GPU. */
static void take_up(struct record_set *saved)
{
    static struct launcher launcher = {.fd = -1};
    static struct event_base *loop;
    static struct engine *engine;

    if (engine == NULL) {
        loop = event_base_new();
        engine = engine_new(loop, &launcher, &(struct engine_settings){.simulated = true});
    }
    struct records *records = records_open(loop, engine, STATE_DIR_NONE);
    records_take_up(records, saved);
    check_jobs(records->jobs, saved, &saved->arena);
    check_groups(records->groups, saved, &saved->arena);
    field_groups_list(records->field_groups, &saved->arena);
    records_close(records);
}

/* As in a file, a record that is not sound is left out. */
static void load(json_t *file, struct record_set *out)
{
    const char *name, *key;
    json_t *records, *body;

    json_object_foreach(file, name, records) {
        const struct record_kind *kind = record_kind_named(record_kinds, name);
        json_object_foreach(records, key, body) {
            char *text = json_dumps(body, JSON_COMPACT | JSON_ENCODE_ANY);
            if (record_is_sound(kind, key, text) && kind != NULL)
                REQUIRE(record_set_add(out, kind, key, text));
            free(text);
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    json_t *file = json_loadb((const char *)data, size, 0, NULL);
    struct record_set saved = {0};
    struct buffer error = {0};

    load(file, &saved);
    if (record_set_check_counts(&saved, record_kinds, &error))
        take_up(&saved);
    record_set_clear(&saved);
    json_decref(file);
    buffer_free(&error);
    return 0;
}
