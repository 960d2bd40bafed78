/* The records of a state file, as one JSON object by kind and key, taken up by an engine. */
#include "engine/launcher.h"
#include "jobs/records.h"
#include "jobs/saved.h"
#include "surroundings.h"

#include <event2/event.h>

static void check_jobs(struct jobs *jobs, json_t *saved)
{
    const char *id;
    json_t *body;

    json_object_foreach(saved, id, body) {
        struct refusal why = {0};
        json_t *report;
        REQUIRE(jobs_report(jobs, id, &report, &why) && report != NULL);
        REQUIRE(json_array_size(json_object_get(report, "gpus")) ==
                json_array_size(json_object_get(body, "gpus")));
        json_decref(report);
    }
    jobs_find_pid(jobs, 4242);
}

static void check_groups(struct groups *groups, const json_t *saved)
{
    json_t *list = groups_list(groups), *none = json_array();
    struct refusal why = {0};
    int64_t id;

    REQUIRE(json_array_size(list) >= json_object_size(saved));
    REQUIRE(groups_create(groups, "new", none, &id, &why));
    for (size_t i = 0; i < json_array_size(list); i++)
        REQUIRE(json_integer_value(json_object_get(json_array_get(list, i), "id")) != id);
    json_decref(none);
    json_decref(list);
}

/* The loop never runs, so the engine starts no worker and has no GPU. */
static void take_up(const json_t *saved)
{
    static struct launcher launcher = {.fd = -1};
    static struct event_base *loop;
    static struct engine *engine;

    if (engine == NULL) {
        loop = event_base_new();
        engine = engine_new(loop, &launcher, &(struct engine_settings){.simulated = true});
    }
    struct records *records = xcalloc(1, sizeof(*records));
    records->archive = archive_open(NULL, NULL);
    records->groups = groups_new(loop, engine, records->archive, saved);
    records->field_groups = field_groups_new(records->archive, saved);
    records->jobs = jobs_new(loop, engine, records->archive, saved);
    check_jobs(records->jobs, json_object_get(saved, KIND_RUNNING));
    check_groups(records->groups, json_object_get(saved, KIND_GROUP));
    records_close(records);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    json_t *saved = json_loadb((const char *)data, size, 0, NULL);
    struct buffer error = {0};

    if (json_is_object(saved) && saved_check(saved, &error))
        take_up(saved);
    else
        REQUIRE(!json_is_object(saved) || is_printable(error.data, ""));
    json_decref(saved);
    buffer_free(&error);
    return 0;
}
