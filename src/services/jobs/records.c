#include "services/jobs/records.h"

#include <event2/event.h>

void records_take_up(struct records *records, json_t *saved)
{
    groups_take_up(records->groups, saved);
    field_groups_take_up(records->field_groups, saved);
    jobs_take_up(records->jobs, saved);
}

static void take_loaded(evutil_socket_t fd, short events, void *context)
{
    struct records *records = context;
    json_t *saved = archive_take_loaded(records->archive);

    (void)fd;
    (void)events;
    if (saved != NULL)
        records_take_up(records, saved);
    json_decref(saved);
}

struct records *records_open(struct event_base *loop, struct engine *engine, const char *directory)
{
    struct records *records = xcalloc(1, sizeof(*records));
    struct buffer place = {0};

    state_folder_find(directory, engine_settings(engine)->simulated, &place);
    records->archive = archive_open(place.data);
    records->groups = groups_new(loop, engine, records->archive);
    records->field_groups = field_groups_new(records->archive);
    records->jobs = jobs_new(loop, engine, records->archive);
    records->news = event_new(loop, archive_news_fd(records->archive), EV_READ | EV_PERSIST,
                              take_loaded, records);
    event_add(records->news, NULL);
    take_loaded(-1, 0, records);
    buffer_free(&place);
    return records;
}

void records_close(struct records *records)
{
    if (records == NULL)
        return;
    event_free(records->news);
    jobs_free(records->jobs);
    field_groups_free(records->field_groups);
    groups_free(records->groups);
    archive_close(records->archive);
    free(records);
}
