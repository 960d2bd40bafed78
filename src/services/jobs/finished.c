#include "services/jobs/finished.h"

#include "base/clock.h"
#include "services/jobs/job_name.h"
#include "services/jobs/node_clock.h"

#include <event2/event.h>

#define EXPIRY_CHECK_NS (3600 * SECOND)

#define CLOCK_KEY "node"

enum {
    MAX_OPERATORS_REPORTS = 4096,
    MAX_USERS_REPORTS = 2048,
    MAX_REPORTS_PER_USER = 256,
    RETENTION_SECONDS = 30 * 86400,
};

struct finished {
    struct archive *archive;
    json_t *by_key; /* "kept_since" and "pids" of each, the oldest first */
    struct node_clock clock;
    struct event *expiry;
};

const char *finished_next(const struct finished *finished, const char *key)
{
    return json_object_iter_key(
        key == NULL ? json_object_iter(finished->by_key)
                    : json_object_iter_next(finished->by_key, json_object_key_to_iter(key)));
}

static int64_t owner_of(const char *key)
{
    struct job_name name;

    job_name_parse(key, &name);
    return name.owner;
}

/* Only an owner's own reports, or for a user those of users, push theirs out. */
static void remove_surplus(struct finished *finished, int64_t owner)
{
    struct holdings held = {.asker = owner};
    size_t most = owner == OPERATORS ? MAX_OPERATORS_REPORTS : MAX_REPORTS_PER_USER;

    for (const char *key = NULL; (key = finished_next(finished, key)) != NULL;)
        holdings_add(&held, owner_of(key));
    for (const char *key = finished_next(finished, NULL), *next; key != NULL; key = next) {
        int64_t other = owner_of(key);
        next = finished_next(finished, key);
        if ((other == owner && held.of_asker > most) ||
            (other != OPERATORS && held.of_asker <= most && held.of_users > MAX_USERS_REPORTS)) {
            held.of_asker -= other == owner;
            held.of_users -= other != OPERATORS;
            finished_remove(finished, key);
        }
    }
}

/* Age is never taken from the date, which may be wrong by any amount. */
static void expire(struct finished *finished)
{
    struct timeval wait = clock_timeval(EXPIRY_CHECK_NS);
    double now = node_clock_seconds(&finished->clock);
    const char *key;
    json_t *summary;
    void *next;

    json_object_foreach_safe(finished->by_key, next, key, summary)
    {
        if (now - json_number_value(json_object_get(summary, "kept_since")) > RETENTION_SECONDS)
            finished_remove(finished, key);
    }
    if (json_object_size(finished->by_key) == 0)
        return;
    json_t *clock = node_clock_save(&finished->clock);
    archive_put(finished->archive, KIND_CLOCK, CLOCK_KEY, clock);
    json_decref(clock);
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

struct finished *finished_new(struct event_base *loop, struct archive *archive)
{
    struct finished *finished = xcalloc(1, sizeof(*finished));

    finished->archive = archive;
    finished->by_key = json_object();
    finished->expiry = evtimer_new(loop, on_expiry, finished);
    return finished;
}

void finished_free(struct finished *finished)
{
    event_free(finished->expiry);
    json_decref(finished->by_key);
    free(finished);
}

static void keep_from_now(struct finished *finished, const char *key, json_t *summary)
{
    json_object_set_new(summary, "kept_since", json_real(node_clock_seconds(&finished->clock)));
    archive_put(finished->archive, KIND_FINISHED, key, summary);
}

void finished_take_up(struct finished *finished, const json_t *records)
{
    const json_t *clock = json_object_get(json_object_get(records, KIND_CLOCK), CLOCK_KEY);
    json_t *all = json_object(), *summary;
    const char *key;

    finished->clock = node_clock_restore(clock);
    json_object_foreach(json_object_get(records, KIND_FINISHED), key, summary) {
        if (finished_has(finished, key))
            continue;
        json_object_set(all, key, summary);
        if (clock == NULL || json_object_get(summary, "kept_since") == NULL)
            keep_from_now(finished, key, summary);
    }
    json_object_foreach(finished->by_key, key, summary) {
        json_object_set(all, key, summary);
        keep_from_now(finished, key, summary);
    }
    json_decref(finished->by_key);
    finished->by_key = all;
    expire(finished);
    remove_surplus(finished, OPERATORS);
}

void finished_add(struct finished *finished, const char *key, json_t *report, json_t *pids)
{
    json_t *summary = json_pack("{so}", "pids", pids);

    archive_put(finished->archive, KIND_REPORT, key, report);
    json_decref(report);
    keep_from_now(finished, key, summary);
    json_object_set_new(finished->by_key, key, summary);
    expire(finished);
    remove_surplus(finished, owner_of(key));
}

bool finished_has(const struct finished *finished, const char *key)
{
    return json_object_get(finished->by_key, key) != NULL;
}

void finished_remove(struct finished *finished, const char *key)
{
    archive_put(finished->archive, KIND_REPORT, key, NULL);
    archive_put(finished->archive, KIND_FINISHED, key, NULL);
    json_object_del(finished->by_key, key);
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
    const char *key, *latest = NULL;
    json_t *summary;

    json_object_foreach(finished->by_key, key, summary) {
        if (pids_include(json_object_get(summary, "pids"), pid))
            latest = key;
    }
    return latest;
}
