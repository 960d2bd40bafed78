#include "services/jobs/jobs.h"

#include "base/clock.h"
#include "services/jobs/finished.h"
#include "services/jobs/job.h"

#include <event2/event.h>
#include <inttypes.h>
#include <string.h>

#define SAVE_EVERY_NS (10 * SECOND)
#define SAVE_SOON_NS SECOND
#define BEAT_NS SECOND
#define SETTLE_POLL_NS (5 * MS)

enum {
    DEFAULT_INTERVAL_MS = 5000,
    MAX_RUNNING_PER_USER = 32,
};

enum stage {
    STAGE_RUNNING,
    STAGE_READING, /* fresh readings have been asked for, and it is saved once they are in */
    STAGE_STOPPING,
};

struct running {
    struct job_name name;
    struct job *job;
    enum stage stage;
    bool is_unsaved;
    TAILQ_ENTRY(running) link;
};

struct jobs {
    struct job_host host;
    struct archive *archive;
    struct finished *finished;
    TAILQ_HEAD(, running) list;
    size_t count;
    struct event *saving, *settling, *beat;
    int64_t saved_ns, beat_ns;
};

static void start_timer(struct event *timer, int64_t duration_ns)
{
    struct timeval wait = clock_timeval(duration_ns);

    evtimer_add(timer, &wait);
}

static struct running *find(const struct jobs *jobs, const struct job_name *name)
{
    struct running *running;

    TAILQ_FOREACH(running, &jobs->list, link) {
        if (running->name.owner == name->owner && strcmp(running->name.id, name->id) == 0)
            return running;
    }
    return NULL;
}

static void save(struct jobs *jobs, const struct running *running)
{
    if (running->is_unsaved)
        return;
    struct arena arena = {0};
    const struct saved_job saved = job_save(running->job, &arena);

    archive_put(jobs->archive, &running_kind, job_key_of(&running->name).text, &saved);
    arena_free(&arena);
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
    archive_put(jobs->archive, &running_kind, job_key_of(&running->name).text, NULL);
    discard(jobs, running);
}

static void finish(struct jobs *jobs, struct running *running)
{
    struct arena arena = {0};
    const integer_array pids = job_pids(running->job, &arena);

    finished_add(jobs->finished, job_key_of(&running->name).text,
                 job_report(running->job, &running->name, true, &arena), &pids);
    arena_free(&arena);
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

static void start_beat(struct jobs *jobs)
{
    jobs->beat_ns = clock_now_ns();
    start_timer(jobs->beat, BEAT_NS);
}

/* A beat that is late shows that the engine was stopped, as in a paused virtual machine. */
static void on_beat(evutil_socket_t fd, short events, void *context)
{
    struct jobs *jobs = context;
    int64_t since_ns = clock_now_ns() - jobs->beat_ns;
    const struct running *running;

    (void)fd;
    (void)events;
    TAILQ_FOREACH(running, &jobs->list, link) {
        if (since_ns >= 2 * BEAT_NS)
            job_note_pause(running->job, since_ns);
    }
    if (jobs->count > 0)
        start_beat(jobs);
}

static void enter(struct jobs *jobs, struct running *running, enum stage stage)
{
    running->stage = stage;
    start_timer(jobs->settling, SETTLE_POLL_NS);
}

static void insert(struct jobs *jobs, const struct job_name *name, struct job *job)
{
    struct running *running = xcalloc(1, sizeof(*running));

    running->name = *name;
    running->job = job;
    TAILQ_INSERT_HEAD(&jobs->list, running, link);
    if (jobs->count++ == 0) {
        start_timer(jobs->saving, SAVE_EVERY_NS);
        start_beat(jobs);
    }
    enter(jobs, running, STAGE_READING);
}

struct jobs *jobs_new(struct event_base *loop, struct engine *engine, struct archive *archive)
{
    struct jobs *jobs = xcalloc(1, sizeof(*jobs));

    jobs->archive = archive;
    jobs->finished = finished_new(loop, archive);
    jobs->saving = evtimer_new(loop, on_saving, jobs);
    jobs->settling = evtimer_new(loop, on_settling, jobs);
    jobs->beat = evtimer_new(loop, on_beat, jobs);
    jobs->host = (struct job_host){loop, engine, jobs->saving};
    TAILQ_INIT(&jobs->list);
    return jobs;
}

void jobs_take_up(struct jobs *jobs, const struct record_set *records)
{
    const struct running *running;
    struct job_name name;

    finished_take_up(jobs->finished, records);
    TAILQ_FOREACH(running, &jobs->list, link) {
        struct job_key own = job_key_of(&running->name);
        if (finished_has(jobs->finished, own.text))
            finished_remove(jobs->finished, own.text);
    }
    FOR_EACH(record, records->list) {
        if (record->kind != &running_kind)
            continue;
        if (finished_has(jobs->finished, record->key))
            archive_put(jobs->archive, &running_kind, record->key, NULL);
        else if (job_name_parse(record->key, &name) && find(jobs, &name) == NULL)
            insert(jobs, &name, job_restore(&jobs->host, name.owner, record->body));
    }
    archive_commit(jobs->archive);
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
    event_free(jobs->beat);
    free(jobs);
}

bool job_name_make(const char *id, int64_t owner, struct job_name *out, struct refusal *why)
{
    if (!check_name(id, "a job's id", MAX_JOB_ID_BYTES, why))
        return false;
    TEXT_COPY(out->id, id);
    out->owner = owner;
    return true;
}

static bool is_known(const struct jobs *jobs, const struct job_name *name)
{
    return find(jobs, name) != NULL || finished_has(jobs->finished, job_key_of(name).text);
}

bool jobs_check_known(const struct jobs *jobs, const struct job_name *name, struct refusal *why)
{
    return is_known(jobs, name) || refusal_set(why, CODE_NOT_FOUND, "there is no job %s", name->id);
}

bool jobs_resolve(const struct jobs *jobs, struct job_name *name, struct refusal *why)
{
    const struct running *running;
    struct job_name other;
    int64_t last = OPERATORS;
    size_t count = 0;

    if (is_known(jobs, name))
        return true;
    name->owner = OPERATORS;
    if (is_known(jobs, name))
        return true;
    TAILQ_FOREACH(running, &jobs->list, link) {
        if (strcmp(running->name.id, name->id) == 0 && count++ < 2) {
            last = name->owner;
            name->owner = running->name.owner;
        }
    }
    FOR_EACH_ENTRY(key, *finished_keys(jobs->finished)) {
        if (job_name_parse(key->key, &other) && strcmp(other.id, name->id) == 0 && count++ < 2) {
            last = name->owner;
            name->owner = other.owner;
        }
    }
    if (count > 1)
        return refusal_set(why, CODE_INVALID,
                           "%zu users have a job %s, such as uid %" PRId64 " and uid %" PRId64
                           "; name one with --owner",
                           count, name->id, last, name->owner);
    return jobs_check_known(jobs, name, why);
}

bool jobs_start(struct jobs *jobs, const struct job_name *name, struct group *group,
                struct refusal *why)
{
    int64_t interval_ms = group_job_interval_ms(group);
    struct holdings held = {.asker = name->owner};
    const struct running *running;

    if (is_known(jobs, name))
        return refusal_set(why, CODE_DUPLICATE, "there is a job %s already; remove it first",
                           name->id);
    TAILQ_FOREACH(running, &jobs->list, link)
        holdings_add(&held, running->name.owner);
    if (!holdings_check_room(&held, "running jobs", MAX_RUNNING_JOBS, MAX_RUNNING_PER_USER, why))
        return false;
    struct members members = group_members(group);
    if (members.names.count > members_count(&members, ENTITY_LINK) || !members_are_known(&members))
        insert(jobs, name,
               job_new(&jobs->host, name->owner, &members,
                       interval_ms > 0 ? interval_ms : DEFAULT_INTERVAL_MS));
    else
        refusal_set(why, CODE_INVALID, "the group has no GPU or MIG instance");
    members_clear(&members);
    return why->code == CODE_NONE;
}

bool jobs_start_unsaved(struct jobs *jobs, const struct job_name *name, struct group *group,
                        struct refusal *why)
{
    if (!jobs_start(jobs, name, group, why))
        return false;
    find(jobs, name)->is_unsaved = true;
    return true;
}

void jobs_stop(struct jobs *jobs, const struct job_name *name)
{
    struct running *running = find(jobs, name);

    if (running != NULL && running->stage != STAGE_STOPPING) {
        job_refresh(running->job);
        enter(jobs, running, STAGE_STOPPING);
    }
}

void jobs_refresh(struct jobs *jobs, const struct job_name *name)
{
    struct running *running = find(jobs, name);

    if (running != NULL && running->stage == STAGE_RUNNING) {
        job_refresh(running->job);
        enter(jobs, running, STAGE_READING);
    }
}

bool jobs_is_settled(const struct jobs *jobs, const struct job_name *name)
{
    const struct running *running = find(jobs, name);

    return running == NULL || running->stage == STAGE_RUNNING;
}

void jobs_remove(struct jobs *jobs, const struct job_name *name)
{
    struct running *running = find(jobs, name);

    if (running != NULL)
        erase(jobs, running);
    else
        finished_remove(jobs->finished, job_key_of(name).text);
    archive_commit(jobs->archive);
}

void jobs_remove_all(struct jobs *jobs, int64_t asker)
{
    struct job_name name;

    for (struct running *running = TAILQ_FIRST(&jobs->list), *next; running; running = next) {
        next = TAILQ_NEXT(running, link);
        if (asker == OPERATORS || running->name.owner == asker)
            erase(jobs, running);
    }
    FOR_EACH_ENTRY(key, *finished_keys(jobs->finished)) {
        if (asker == OPERATORS || (job_name_parse(key->key, &name) && name.owner == asker))
            finished_remove(jobs->finished, key->key);
    }
    archive_commit(jobs->archive);
}

bool jobs_report(struct jobs *jobs, const struct job_name *name, struct arena *arena,
                 struct doc_job **report, struct refusal *why)
{
    const struct running *running = find(jobs, name);

    *report = running != NULL ? job_report(running->job, name, false, arena) : NULL;
    if (running != NULL || !jobs_check_known(jobs, name, why))
        return true;
    void *fetched;
    if (!archive_fetch(jobs->archive, &report_kind, job_key_of(name).text, arena, &fetched))
        return false;
    *report = fetched;
    if (*report == NULL)
        refusal_set(why, CODE_UNAVAILABLE,
                    "the record of job %s is damaged, or cannot be read from the disk", name->id);
    return true;
}

bool jobs_find_pid(const struct jobs *jobs, int64_t pid, struct job_name *out)
{
    const struct running *running;

    TAILQ_FOREACH(running, &jobs->list, link) {
        struct arena arena = {0};
        const integer_array pids = job_pids(running->job, &arena);
        bool seen = pids_include(&pids, pid);
        arena_free(&arena);
        *out = running->name;
        if (seen)
            return true;
    }
    const char *key = finished_find_pid(jobs->finished, pid);
    return key != NULL && job_name_parse(key, out);
}
