#include "jobs/records.h"

struct records *records_open(struct event_base *loop, struct engine *engine, const char *directory)
{
    struct records *records = xcalloc(1, sizeof(*records));
    struct buffer place = {0};
    json_t *saved = json_object();

    state_folder_find(directory, engine_settings(engine)->simulated, &place);
    records->archive = archive_open(place.data, saved);
    records->groups = groups_new(loop, engine, records->archive, saved);
    records->field_groups = field_groups_new(records->archive, saved);
    records->jobs = jobs_new(loop, engine, records->archive, saved);
    json_decref(saved);
    buffer_free(&place);
    return records;
}

void records_close(struct records *records)
{
    if (records == NULL)
        return;
    jobs_free(records->jobs);
    field_groups_free(records->field_groups);
    groups_free(records->groups);
    archive_close(records->archive);
    free(records);
}
