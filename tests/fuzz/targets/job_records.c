/* The records of a state file, as one JSON object by kind and key, taken up by an engine. */
#include "engine/launcher.h"
#include "services/jobs/records.h"
#include "services/jobs/saved.h"
#include "surroundings.h"

#include <event2/event.h>

static void check_jobs(struct jobs *jobs, json_t *saved, const json_t *finished)
{
    struct job_name name;
    const char *key;
    json_t *body;

    json_object_foreach(saved, key, body) {
        struct refusal why = {0};
        json_t *report;
        if (json_object_get(finished, key) != NULL)
            continue;
        REQUIRE(job_name_parse(key, &name) && jobs_report(jobs, &name, &report, &why) &&
                report != NULL);
        REQUIRE(json_array_size(json_object_get(report, "gpus")) ==
                json_array_size(json_object_get(body, "gpus")));
        json_decref(report);
    }
    jobs_find_pid(jobs, 4242, &name);
}

static void check_groups(struct groups *groups, const json_t *saved)
{
    json_t *list = groups_list(groups);
    struct members none = members_restore(NULL);
    struct refusal why = {0};
    int64_t id = -1;

    REQUIRE(json_array_size(list) >= json_object_size(saved));
    REQUIRE(groups_create(groups, OPERATORS, "new", &none, &id, &why) ||
            json_array_size(list) >= MAX_GROUPS);
    for (size_t i = 0; i < json_array_size(list); i++)
        REQUIRE(json_integer_value(json_object_get(json_array_get(list, i), "id")) != id);
    members_clear(&none);
    json_decref(list);
}

/* The loop never runs, so the engine starts no worker and has no GPU. */
static void take_up(json_t *saved)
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
    check_jobs(records->jobs, json_object_get(saved, KIND_RUNNING),
               json_object_get(saved, KIND_FINISHED));
    check_groups(records->groups, json_object_get(saved, KIND_GROUP));
    records_close(records);
}

static bool is_sound(json_t *saved)
{
    const char *kind, *key;
    json_t *records, *body;

    json_object_foreach(saved, kind, records) {
        json_object_foreach(records, key, body) {
            if (!saved_is_sound(kind, key, body))
                return false;
        }
    }
    return json_is_object(saved);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    json_t *saved = json_loadb((const char *)data, size, 0, NULL);
    struct buffer error = {0};

    if (is_sound(saved) && saved_check_counts(saved, &error))
        take_up(saved);
    json_decref(saved);
    buffer_free(&error);
    return 0;
}
