#include "jobs/jobs.h"

#include "base/clock.h"
#include "jobs/finished.h"
#include "jobs/job.h"

#include <event2/event.h>
#include <string.h>

#define SAVE_EVERY_NS (10 * SECOND)
#define SAVE_SOON_NS SECOND
#define SETTLE_POLL_NS (5 * MS)

enum {
    DEFAULT_INTERVAL_MS = 5000,
};

enum stage {
    STAGE_RUNNING,
    STAGE_READING, /* fresh readings have been asked for, and it is saved once they are in */
    STAGE_STOPPING,
};

struct running {
    char id[MAX_JOB_ID_BYTES + 1];
    struct job *job;
    enum stage stage;
    TAILQ_ENTRY(running) link;
};

struct jobs {
    struct job_host host;
    struct archive *archive;
    struct finished *finished;
    TAILQ_HEAD(, running) list;
    size_t count;
    struct event *saving, *settling;
    int64_t saved_ns;
};

static void start_timer(struct event *timer, int64_t duration_ns)
{
    struct timeval wait = clock_timeval(duration_ns);

    evtimer_add(timer, &wait);
}

static struct running *find(const struct jobs *jobs, const char *id)
{
    struct running *running;

    TAILQ_FOREACH(running, &jobs->list, link) {
        if (id != NULL && strcmp(running->id, id) == 0)
            return running;
    }
    return NULL;
}

static void save(struct jobs *jobs, const struct running *running)
{
    json_t *body = job_save(running->job);

    archive_put(jobs->archive, KIND_RUNNING, running->id, body);
    json_decref(body);
}

static void save_all(struct jobs *jobs)
{
    const struct running *running;

    TAILQ_FOREACH(running, &jobs->list, link)
        save(jobs, running);
    archive_commit(jobs->archive);
    jobs->saved_ns = clock_now_ns();
}

static void discard(struct jobs *jobs, struct running *running)
{
    TAILQ_REMOVE(&jobs->list, running, link);
    jobs->count--;
    job_free(running->job);
    free(running);
}

static void erase(struct jobs *jobs, struct running *running)
{
    archive_put(jobs->archive, KIND_RUNNING, running->id, NULL);
    discard(jobs, running);
}

static void finish(struct jobs *jobs, struct running *running)
{
    finished_add(jobs->finished, running->id, job_report(running->job, running->id, true),
                 job_pids(running->job));
    erase(jobs, running);
}

static void on_settling(evutil_socket_t fd, short events, void *context)
{
    struct jobs *jobs = context;

    (void)fd;
    (void)events;
    for (struct running *running = TAILQ_FIRST(&jobs->list), *next; running; running = next) {
        next = TAILQ_NEXT(running, link);
        if (running->stage == STAGE_RUNNING)
            continue;
        if (!job_is_fresh(running->job, running->stage == STAGE_STOPPING)) {
            start_timer(jobs->settling, SETTLE_POLL_NS);
        } else if (running->stage == STAGE_STOPPING) {
            finish(jobs, running);
        } else {
            running->stage = STAGE_RUNNING;
            save(jobs, running);
        }
    }
    archive_commit(jobs->archive);
}

static void on_saving(evutil_socket_t fd, short events, void *context)
{
    struct jobs *jobs = context;
    int64_t rest_ns = jobs->saved_ns + SAVE_SOON_NS - clock_now_ns();

    (void)fd;
    (void)events;
    if (rest_ns <= 0) /* a storm of Xids must not become a storm of writes */
        save_all(jobs);
    if (jobs->count > 0)
        start_timer(jobs->saving, rest_ns > 0 ? rest_ns : SAVE_EVERY_NS);
}

static void enter(struct jobs *jobs, struct running *running, enum stage stage)
{
    running->stage = stage;
    start_timer(jobs->settling, SETTLE_POLL_NS);
}

static void insert(struct jobs *jobs, const char *id, struct job *job)
{
    struct running *running = xcalloc(1, sizeof(*running));

    TEXT_COPY(running->id, id);
    running->job = job;
    TAILQ_INSERT_HEAD(&jobs->list, running, link);
    if (jobs->count++ == 0)
        start_timer(jobs->saving, SAVE_EVERY_NS);
    enter(jobs, running, STAGE_READING);
}

struct jobs *jobs_new(struct event_base *loop, struct engine *engine, struct archive *archive,
                      const json_t *records)
{
    struct jobs *jobs = xcalloc(1, sizeof(*jobs));
    json_t *saved = json_object_get(records, KIND_RUNNING), *body;
    const char *id;

    jobs->archive = archive;
    jobs->finished = finished_new(loop, archive, records);
    jobs->saving = evtimer_new(loop, on_saving, jobs);
    jobs->settling = evtimer_new(loop, on_settling, jobs);
    jobs->host = (struct job_host){loop, engine, jobs->saving};
    TAILQ_INIT(&jobs->list);
    json_object_foreach(saved, id, body)
        insert(jobs, id, job_restore(&jobs->host, body));
    return jobs;
}

void jobs_free(struct jobs *jobs)
{
    for (struct running *running = TAILQ_FIRST(&jobs->list), *next; running; running = next) {
        next = TAILQ_NEXT(running, link);
        if (running->stage == STAGE_STOPPING) {
            finish(jobs, running);
        } else {
            save(jobs, running);
            discard(jobs, running);
        }
    }
    archive_commit(jobs->archive);
    finished_free(jobs->finished);
    event_free(jobs->saving);
    event_free(jobs->settling);
    free(jobs);
}

static bool check_id(const char *id, struct refusal *why)
{
    return check_name(id, "a job's id", MAX_JOB_ID_BYTES, why);
}

static bool check_known(const struct jobs *jobs, const char *id, struct refusal *why)
{
    return check_id(id, why) && (find(jobs, id) != NULL || finished_has(jobs->finished, id) ||
                                 refusal_set(why, CODE_NOT_FOUND, "there is no job %s", id));
}

bool jobs_start(struct jobs *jobs, const char *id, const struct group *group, struct refusal *why)
{
    int64_t interval_ms = group_job_interval_ms(group);

    if (!check_id(id, why))
        return false;
    if (find(jobs, id) != NULL || finished_has(jobs->finished, id))
        return refusal_set(why, CODE_DUPLICATE, "there is a job %s already; remove it first", id);
    if (jobs->count >= MAX_RUNNING_JOBS)
        return refusal_set(why, CODE_LIMIT, "%d jobs are running; stop or remove some",
                           MAX_RUNNING_JOBS);
    json_t *uuids = group_uuids(group);
    if (json_array_size(uuids) > 0)
        insert(jobs, id,
               job_new(&jobs->host, uuids, interval_ms > 0 ? interval_ms : DEFAULT_INTERVAL_MS));
    else
        refusal_set(why, CODE_INVALID, "the group has no GPU");
    json_decref(uuids);
    return why->code == NULL;
}

bool jobs_stop(struct jobs *jobs, const char *id, struct refusal *why)
{
    struct running *running = find(jobs, id);

    if (running != NULL && running->stage != STAGE_STOPPING) {
        job_refresh(running->job);
        enter(jobs, running, STAGE_STOPPING);
    }
    return check_known(jobs, id, why);
}

void jobs_refresh(struct jobs *jobs, const char *id)
{
    struct running *running = find(jobs, id);

    if (running != NULL && running->stage == STAGE_RUNNING) {
        job_refresh(running->job);
        enter(jobs, running, STAGE_READING);
    }
}

bool jobs_is_settled(const struct jobs *jobs, const char *id)
{
    const struct running *running = find(jobs, id);

    return running == NULL || running->stage == STAGE_RUNNING;
}

bool jobs_remove(struct jobs *jobs, const char *id, struct refusal *why)
{
    struct running *running = find(jobs, id);

    if (!check_known(jobs, id, why))
        return false;
    if (running != NULL)
        erase(jobs, running);
    else
        finished_remove(jobs->finished, id);
    archive_commit(jobs->archive);
    return true;
}

void jobs_remove_all(struct jobs *jobs)
{
    for (struct running *running = TAILQ_FIRST(&jobs->list), *next; running; running = next) {
        next = TAILQ_NEXT(running, link);
        erase(jobs, running);
    }
    finished_remove_all(jobs->finished);
    archive_commit(jobs->archive);
}

bool jobs_report(struct jobs *jobs, const char *id, json_t **report, struct refusal *why)
{
    const struct running *running = find(jobs, id);

    *report = running != NULL ? job_report(running->job, id, false) : NULL;
    if (running != NULL || !check_known(jobs, id, why))
        return true;
    if (!archive_fetch(jobs->archive, KIND_REPORT, id, report))
        return false;
    if (*report == NULL)
        refusal_set(why, CODE_UNAVAILABLE, "the report of job %s cannot be read from the disk", id);
    return true;
}

const char *jobs_find_pid(const struct jobs *jobs, int64_t pid)
{
    const struct running *running;

    TAILQ_FOREACH(running, &jobs->list, link) {
        json_t *pids = job_pids(running->job);
        bool seen = pids_include(pids, pid);
        json_decref(pids);
        if (seen)
            return running->id;
    }
    return finished_find_pid(jobs->finished, pid);
}
