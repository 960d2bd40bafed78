#include "jobs/records.h"

#include <string.h>
#include <unistd.h>

static const char *absolute_from_environment(const char *name)
{
    const char *value = secure_getenv(name);

    return value != NULL && value[0] == '/' ? value : NULL;
}

static void add_default_directory(struct buffer *out)
{
    const char *state = absolute_from_environment("XDG_STATE_HOME");
    const char *home = absolute_from_environment("HOME");

    if (geteuid() == 0 || (state == NULL && home == NULL))
        buffer_add(out, "/var/lib/warpgauge");
    else if (state != NULL)
        buffer_printf(out, "%s/warpgauge", state);
    else
        buffer_printf(out, "%s/.local/state/warpgauge", home);
}

struct records *records_open(struct event_base *loop, struct engine *engine, const char *directory)
{
    struct records *records = xcalloc(1, sizeof(*records));
    struct buffer place = {0};
    json_t *saved = json_object();

    if (directory == NULL || directory[0] == '\0') {
        if (!engine_settings(engine)->simulated)
            add_default_directory(&place);
    } else if (strcmp(directory, STATE_DIR_NONE) != 0) {
        buffer_add(&place, directory);
    }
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
