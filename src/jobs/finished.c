#include "jobs/finished.h"

#include "base/clock.h"

#include <event2/event.h>

#define EXPIRY_CHECK_NS (3600 * SECOND)

enum {
    MAX_REPORTS = 4096,
    RETENTION_SECONDS = 30 * 86400,
};

struct finished {
    struct archive *archive;
    json_t *by_id; /* "stopped" and "pids" of each, the oldest first */
    struct event *expiry;
};

static const char *oldest(const struct finished *finished)
{
    return json_object_iter_key(json_object_iter(finished->by_id));
}

static bool is_expired(const struct finished *finished, const char *id)
{
    double stopped =
        json_number_value(json_object_get(json_object_get(finished->by_id, id), "stopped"));

    return json_object_size(finished->by_id) > MAX_REPORTS ||
           to_seconds(clock_wall_ns()) - stopped > RETENTION_SECONDS;
}

static void expire(struct finished *finished)
{
    struct timeval wait = clock_timeval(EXPIRY_CHECK_NS);
    const char *id;

    while ((id = oldest(finished)) != NULL && is_expired(finished, id))
        finished_remove(finished, id);
    if (id != NULL)
        evtimer_add(finished->expiry, &wait);
}

static void on_expiry(evutil_socket_t fd, short events, void *context)
{
    struct finished *finished = context;

    (void)fd;
    (void)events;
    expire(finished);
    archive_commit(finished->archive);
}

struct finished *finished_new(struct event_base *loop, struct archive *archive,
                              const json_t *records)
{
    struct finished *finished = xcalloc(1, sizeof(*finished));
    json_t *saved = json_object_get(records, KIND_FINISHED);

    finished->archive = archive;
    finished->by_id = saved != NULL ? json_incref(saved) : json_object();
    finished->expiry = evtimer_new(loop, on_expiry, finished);
    expire(finished);
    archive_commit(archive);
    return finished;
}

void finished_free(struct finished *finished)
{
    event_free(finished->expiry);
    json_decref(finished->by_id);
    free(finished);
}

void finished_add(struct finished *finished, const char *id, json_t *report, json_t *pids)
{
    json_t *summary = json_pack("{sf so}", "stopped", to_seconds(clock_wall_ns()), "pids", pids);

    archive_put(finished->archive, KIND_REPORT, id, report);
    archive_put(finished->archive, KIND_FINISHED, id, summary);
    json_object_set_new(finished->by_id, id, summary);
    json_decref(report);
    expire(finished);
}

bool finished_has(const struct finished *finished, const char *id)
{
    return json_object_get(finished->by_id, id) != NULL;
}

void finished_remove(struct finished *finished, const char *id)
{
    archive_put(finished->archive, KIND_REPORT, id, NULL);
    archive_put(finished->archive, KIND_FINISHED, id, NULL);
    json_object_del(finished->by_id, id);
}

void finished_remove_all(struct finished *finished)
{
    while (oldest(finished) != NULL)
        finished_remove(finished, oldest(finished));
}

bool pids_include(const json_t *pids, int64_t pid)
{
    for (size_t i = 0; i < json_array_size(pids); i++) {
        if (json_integer_value(json_array_get(pids, i)) == pid)
            return true;
    }
    return false;
}

const char *finished_find_pid(const struct finished *finished, int64_t pid)
{
    const char *id, *latest = NULL;
    json_t *summary;

    json_object_foreach(finished->by_id, id, summary) {
        if (pids_include(json_object_get(summary, "pids"), pid))
            latest = id;
    }
    return latest;
}
