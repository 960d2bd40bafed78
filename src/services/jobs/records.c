#include "services/jobs/records.h"

#include "services/jobs/saved.h"

#include <event2/event.h>

const struct record_kind *const record_kinds[] = {
    &running_kind,     &finished_kind,  &report_kind, &clock_kind, &group_kind,
    &field_group_kind, &numbering_kind, &policy_kind, NULL};

void records_take_up(struct records *records, const struct record_set *saved)
{
    groups_take_up(records->groups, saved);
    field_groups_take_up(records->field_groups, saved);
    policies_take_up(records->policies, saved);
    jobs_take_up(records->jobs, saved);
}

static void take_loaded(evutil_socket_t fd, short events, void *context)
{
    struct records *records = context;
    struct record_set saved = archive_take_loaded(records->archive);

    (void)fd;
    (void)events;
    if (saved.list.count > 0)
        records_take_up(records, &saved);
    record_set_clear(&saved);
}

struct records *records_open(struct event_base *loop, struct engine *engine, const char *directory)
{
    struct records *records = xcalloc(1, sizeof(*records));
    struct buffer place = {0};

    state_folder_find(directory, engine_settings(engine)->simulated, &place);
    records->archive = archive_open(place.data, record_kinds);
    records->groups = groups_new(loop, engine, records->archive);
    records->field_groups = field_groups_new(records->archive);
    records->policies = policies_new(loop, engine, records->archive);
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
    policies_free(records->policies);
    field_groups_free(records->field_groups);
    groups_free(records->groups);
    archive_close(records->archive);
    free(records);
}
