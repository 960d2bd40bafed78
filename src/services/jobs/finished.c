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

/* One block, since thousands are kept. */
struct finished_job {
    struct saved_finished saved;
    int64_t pids[];
};

struct finished {
    struct archive *archive;
    struct text_map by_key; /* of struct finished_job, the oldest first */
    struct node_clock clock;
    struct event *expiry;
};

const struct text_map *finished_keys(const struct finished *finished)
{
    return &finished->by_key;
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

    FOR_EACH_ENTRY(item, finished->by_key)
        holdings_add(&held, owner_of(item->key));
    FOR_EACH_ENTRY(item, finished->by_key) {
        int64_t other = owner_of(item->key);
        if ((other == owner && held.of_asker > most) ||
            (other != OPERATORS && held.of_asker <= most && held.of_users > MAX_USERS_REPORTS)) {
            held.of_asker -= other == owner;
            held.of_users -= other != OPERATORS;
            finished_remove(finished, item->key);
        }
    }
}

/* Age is never taken from the date, which may be wrong by any amount. */
static void expire(struct finished *finished)
{
    struct timeval wait = clock_timeval(EXPIRY_CHECK_NS);
    double now = node_clock_seconds(&finished->clock);

    FOR_EACH_ENTRY(item, finished->by_key) {
        const struct finished_job *job = item->value;
        if (now - job->saved.kept_since.value > RETENTION_SECONDS)
            finished_remove(finished, item->key);
    }
    if (finished->by_key.count == 0)
        return;
    const struct saved_clock clock = node_clock_save(&finished->clock);
    archive_put(finished->archive, &clock_kind, CLOCK_KEY, &clock);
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
    finished->expiry = evtimer_new(loop, on_expiry, finished);
    return finished;
}

void finished_free(struct finished *finished)
{
    event_free(finished->expiry);
    text_map_free(&finished->by_key);
    free(finished);
}

static struct finished_job *put(struct text_map *map, const char *key,
                                const struct saved_finished *saved)
{
    struct finished_job *job = xcalloc(1, sizeof(*job) + saved->pids.count * sizeof(int64_t));

    job->saved = (struct saved_finished){{.items = job->pids}, saved->kept_since};
    FOR_EACH(pid, saved->pids)
        job->pids[job->saved.pids.count++] = *pid;
    text_map_set(map, key, job);
    return job;
}

static void keep_from_now(struct finished *finished, const char *key, struct finished_job *job)
{
    job->saved.kept_since = real_if(true, node_clock_seconds(&finished->clock));
    archive_put(finished->archive, &finished_kind, key, &job->saved);
}

void finished_take_up(struct finished *finished, const struct record_set *records)
{
    const struct saved_clock *clock = record_set_find(records, &clock_kind, CLOCK_KEY);
    struct text_map all = {0};

    finished->clock = node_clock_restore(clock);
    FOR_EACH(record, records->list) {
        if (record->kind != &finished_kind || finished_has(finished, record->key))
            continue;
        struct finished_job *job = put(&all, record->key, record->body);
        if (clock == NULL || !job->saved.kept_since.known)
            keep_from_now(finished, record->key, job);
    }
    FOR_EACH_ENTRY(item, finished->by_key)
        keep_from_now(finished, item->key, item->value);
    text_map_take_all(&all, &finished->by_key);
    finished->by_key = all;
    expire(finished);
    remove_surplus(finished, OPERATORS);
}

void finished_add(struct finished *finished, const char *key, const struct doc_job *report,
                  const integer_array *pids)
{
    archive_put(finished->archive, &report_kind, key, report);
    keep_from_now(finished, key,
                  put(&finished->by_key, key, &(struct saved_finished){.pids = *pids}));
    expire(finished);
    remove_surplus(finished, owner_of(key));
}

bool finished_has(const struct finished *finished, const char *key)
{
    return text_map_find(&finished->by_key, key) != NULL;
}

void finished_remove(struct finished *finished, const char *key)
{
    archive_put(finished->archive, &report_kind, key, NULL);
    archive_put(finished->archive, &finished_kind, key, NULL);
    text_map_remove(&finished->by_key, key);
}

bool pids_include(const integer_array *pids, int64_t pid)
{
    FOR_EACH(each, *pids) {
        if (*each == pid)
            return true;
    }
    return false;
}

const char *finished_find_pid(const struct finished *finished, int64_t pid)
{
    for (const struct text_entry *item = finished->by_key.last; item != NULL;
         item = item->previous) {
        const struct finished_job *job = item->value;
        if (pids_include(&job->saved.pids, pid))
            return item->key;
    }
    return NULL;
}
