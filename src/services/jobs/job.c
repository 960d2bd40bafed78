#include "services/jobs/job.h"

#include "base/clock.h"
#include "codec/json_text.h"
#include "services/jobs/node_clock.h"
#include "services/jobs/usage.h"
#include "services/jobs/uuid_watch.h"

#include <event2/event.h>
#include <math.h>
#include <string.h>

enum {
    REPORT_VERSION = 1,
    SHORTEST_INTERVAL_MS = 10,
};

struct job {
    const struct job_host *host;
    struct job_clock clock;
    int64_t started_ns; /* since 1970 */
    int64_t refreshed_ns, health_asked_ns;
    json_int_t restarts;
    bool simulated, is_guests;
    double no_engine_seconds;
    struct uuid_watch *watch;
    struct members members;
    struct usage *gpus; /* one for each of the members' UUIDs */
    size_t count;
};

static struct usage *insert_usage(struct job *job, size_t at, const json_t *saved)
{
    job->gpus = xrealloc(job->gpus, job->count + 1, sizeof(*job->gpus));
    memmove(&job->gpus[at + 1], &job->gpus[at], (job->count++ - at) * sizeof(*job->gpus));
    usage_restore(&job->gpus[at], saved, &job->clock);
    return &job->gpus[at];
}

static struct usage *start_usage(struct job *job, size_t at, json_t *uuid)
{
    json_t *seed = json_pack("{sO}", "uuid", uuid);
    struct usage *usage = insert_usage(job, at, seed);

    json_decref(seed);
    return usage;
}

static void add_late_gpus(struct job *job)
{
    if (!members_catch_up(&job->members, job->host->engine))
        return;
    while (job->count < json_array_size(job->members.uuids)) {
        json_t *uuid = json_array_get(job->members.uuids, job->count);
        int id = (int)gpu_by_uuid(job->host->engine, json_string_value(uuid))->id;
        size_t at = 0;
        while (at < job->count && job->gpus[at].id < id)
            at++;
        start_usage(job, at, uuid)->id = id;
    }
    if (members_are_known(&job->members))
        uuid_watch_narrow(job->watch, job->members.uuids);
    event_active(job->host->save_soon, EV_TIMEOUT, 0);
}

static void observe(void *context)
{
    struct job *job = context;

    add_late_gpus(job);
    for (size_t i = 0; i < job->count; i++) {
        const struct gpu *gpu = gpu_by_uuid(job->host->engine, job->gpus[i].uuid);
        const struct view *view = gpu != NULL ? uuid_watch_view(job->watch, gpu) : NULL;
        if (view == NULL)
            usage_note_absence(&job->gpus[i], &job->clock);
        else if (usage_observe(&job->gpus[i], gpu, view, &job->clock))
            event_active(job->host->save_soon, EV_TIMEOUT, 0);
    }
}

static void start_watching(struct job *job)
{
    const struct field *fields[MEASURE_ROWS];
    const json_t *uuids = members_are_known(&job->members) ? job->members.uuids : NULL;
    const struct uuid_watch_settings settings = {fields, MEASURE_ROWS, job->clock.interval_ns,
                                                 uuids,  observe,      job};

    for (size_t i = 0; i < MEASURE_ROWS; i++)
        fields[i] = measure_field(&measures[i]);
    job->simulated |= engine_settings(job->host->engine)->simulated;
    job->watch = uuid_watch_new(job->host->loop, job->host->engine, &settings);
    observe(job);
}

static struct job *allocate(const struct job_host *host, int64_t owner, int64_t interval_ms)
{
    struct job *job = xcalloc(1, sizeof(*job));

    job->host = host;
    job->is_guests = owner != OPERATORS;
    job->clock.interval_ns = max_i64(interval_ms, SHORTEST_INTERVAL_MS) * MS;
    job->clock.origin_ns = job->clock.saved_ns = job->clock.watched_ns = job->refreshed_ns =
        clock_now_ns();
    job->started_ns = clock_wall_ns();
    return job;
}

struct job *job_new(const struct job_host *host, int64_t owner, const struct members *gpus,
                    int64_t interval_ms)
{
    struct job *job = allocate(host, owner, interval_ms);

    job->members = members_copy(gpus);
    for (size_t i = 0; i < json_array_size(gpus->uuids); i++) {
        struct usage *usage = start_usage(job, i, json_array_get(gpus->uuids, i));
        const struct gpu *gpu = gpu_by_uuid(host->engine, usage->uuid);
        if (gpu != NULL)
            usage_pass_xids(usage, gpu);
    }
    start_watching(job);
    return job;
}

static json_int_t integer(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

struct job *job_restore(const struct job_host *host, int64_t owner, const json_t *saved)
{
    const json_t *gpus = json_object_get(saved, "gpus");
    struct job *job = allocate(host, owner, integer(saved, "interval_ms"));
    int64_t now_ns = job->clock.watched_ns, elapsed_ns = max_i64(integer(saved, "elapsed_ns"), 0);
    bool same_boot = is_of_this_boot(saved);

    job->started_ns = integer(saved, "started_ns");
    job->restarts = integer(saved, "engine_restarts") + 1;
    job->simulated = json_is_true(json_object_get(saved, "simulated"));
    job->clock.origin_ns =
        now_ns - max_i64(elapsed_ns, same_boot ? now_ns - integer(saved, "origin_ns")
                                               : clock_wall_ns() - job->started_ns);
    job->clock.saved_ns = job->clock.origin_ns + elapsed_ns;
    job->clock.same_boot = same_boot;
    job->no_engine_seconds = json_number_value(json_object_get(saved, "no_engine_seconds")) +
                             to_seconds(now_ns - job->clock.saved_ns);
    job->members = members_restore(saved);
    json_array_clear(job->members.uuids);
    for (size_t i = 0; i < json_array_size(gpus); i++)
        json_array_append_new(job->members.uuids,
                              json_string(insert_usage(job, i, json_array_get(gpus, i))->uuid));
    start_watching(job);
    return job;
}

void job_free(struct job *job)
{
    uuid_watch_free(job->watch);
    for (size_t i = 0; i < job->count; i++)
        usage_clear(&job->gpus[i]);
    members_clear(&job->members);
    free(job->gpus);
    free(job);
}

json_t *job_save(const struct job *job)
{
    int64_t elapsed_ns = clock_now_ns() - job->clock.origin_ns;
    json_t *gpus = json_array();

    for (size_t i = 0; i < job->count; i++)
        json_array_append_new(gpus, usage_save(&job->gpus[i], to_seconds(elapsed_ns)));
    return json_pack("{sI ss sI sI sI sI sb so so* sf}", "started_ns", (json_int_t)job->started_ns,
                     "boot_id", boot_id(), "origin_ns", (json_int_t)job->clock.origin_ns,
                     "elapsed_ns", (json_int_t)elapsed_ns, "interval_ms",
                     (json_int_t)(job->clock.interval_ns / MS), "engine_restarts", job->restarts,
                     "simulated", job->simulated, "gpus", gpus, "awaited",
                     members_awaited(&job->members), "no_engine_seconds", job->no_engine_seconds);
}

void job_refresh(struct job *job)
{
    job->refreshed_ns = clock_now_ns();
    job->health_asked_ns = health_refresh(job->host->engine, job->is_guests);
    uuid_watch_refresh(job->watch);
    observe(job); /* the engine may end before the readings come, and the Xids are known now */
}

void job_note_pause(struct job *job, int64_t duration_ns)
{
    for (size_t i = 0; i < job->count; i++)
        gaps_note_pause(&job->gpus[i].health_gaps, to_seconds(duration_ns));
}

bool job_is_fresh(struct job *job, bool with_profiling)
{
    bool fresh = clock_now_ns() - job->refreshed_ns >= JOB_FRESH_WAIT_NS ||
                 (uuid_watch_is_fresh(job->watch, SOURCE_NVML) &&
                  health_is_fresh(job->host->engine, job->health_asked_ns) &&
                  (!with_profiling || uuid_watch_is_fresh(job->watch, SOURCE_GPM)));

    for (size_t i = 0; fresh && i < job->count; i++)
        job->gpus[i].wants_verdict = true;
    observe(job);
    return fresh;
}

json_t *job_report(const struct job *job, const struct job_name *name, bool final)
{
    double seconds =
        to_seconds((final ? job->refreshed_ns : clock_now_ns()) - job->clock.origin_ns);
    double started = to_seconds(job->started_ns);
    json_t *gpus = json_array();

    for (size_t i = 0; i < job->count; i++)
        seconds = fmax(seconds, job->gpus[i].last_at);
    for (size_t i = 0; i < job->count; i++)
        json_array_append_new(gpus, usage_report(&job->gpus[i], seconds));
    FOR_EACH_GPU(gpu, job->host->engine) {
        if (job->members.awaited[gpu->id])
            json_array_append_new(gpus, usage_report_awaited(gpu->id, &job->clock, seconds));
    }
    json_t *report = json_pack(
        "{si ss sb sf so sf sI sI sf sb so}", "version", REPORT_VERSION, "id", name->id,
        "simulated", job->simulated, "started", started, "stopped",
        final ? json_real(started + seconds) : json_null(), "seconds", seconds, "interval_ms",
        (json_int_t)(job->clock.interval_ns / MS), "engine_restarts", job->restarts,
        "no_engine_seconds", round(job->no_engine_seconds * 1000) / 1000, "gpus_complete",
        members_are_known(&job->members) || gpus_are_listed(job->host->engine), "gpus", gpus);
    return owner_write(report, name->owner);
}

json_t *job_pids(const struct job *job)
{
    json_t *pids = json_array();

    for (size_t i = 0; i < job->count; i++) {
        const json_t *list = json_object_get(job->gpus[i].observations.processes, "list");
        for (size_t j = 0; j < json_array_size(list); j++)
            json_array_append(pids, json_object_get(json_array_get(list, j), "pid"));
    }
    return pids;
}
