#include "jobs/job.h"

#include "base/clock.h"
#include "jobs/usage.h"
#include "jobs/uuid_watch.h"
#include "status/json_text.h"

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
    int64_t refreshed_ns;
    json_int_t restarts;
    bool simulated;
    struct uuid_watch *watch;
    size_t count;
    struct usage gpus[];
};

/* The monotonic clock and the GPUs' counters carry on for as long as this stays the same. */
static const char *boot_id(void)
{
    static char id[40];
    struct buffer text = {0};

    if (id[0] == '\0' && buffer_read_file(&text, "/proc/sys/kernel/random/boot_id", 64) == 0) {
        TEXT_COPY(id, text.data);
        id[strspn(id, "0123456789abcdef-")] = '\0';
    }
    buffer_free(&text);
    return id;
}

static void observe(void *context)
{
    struct job *job = context;

    for (size_t i = 0; i < job->count; i++) {
        const struct gpu *gpu = gpu_by_uuid(job->host->engine, job->gpus[i].uuid);
        const struct view *view = gpu != NULL ? uuid_watch_view(job->watch, gpu) : NULL;
        if (view != NULL && usage_observe(&job->gpus[i], gpu, view, &job->clock))
            event_active(job->host->save_soon, EV_TIMEOUT, 0);
    }
}

static void start_watching(struct job *job)
{
    size_t count = MEASURE_COUNT;
    const struct field **fields = xcalloc(count, sizeof(const struct field *));
    json_t *uuids = json_array();

    for (size_t i = 0; i < count; i++)
        fields[i] = measure_field(&measures[i]);
    for (size_t i = 0; i < job->count; i++)
        json_array_append_new(uuids, json_string(job->gpus[i].uuid));

    const struct uuid_watch_settings settings = {fields, count,   job->clock.interval_ns,
                                                 uuids,  observe, job};
    job->simulated |= engine_settings(job->host->engine)->simulated;
    job->watch = uuid_watch_new(job->host->loop, job->host->engine, &settings);
    observe(job);
    json_decref(uuids);
    free(fields);
}

static struct job *allocate(const struct job_host *host, size_t count, int64_t interval_ms)
{
    struct job *job = xcalloc(1, sizeof(*job) + count * sizeof(struct usage));

    job->host = host;
    job->count = count;
    job->clock.interval_ns = max_i64(interval_ms, SHORTEST_INTERVAL_MS) * MS;
    job->clock.origin_ns = job->clock.watched_ns = job->refreshed_ns = clock_now_ns();
    job->started_ns = clock_wall_ns();
    return job;
}

struct job *job_new(const struct job_host *host, const json_t *uuids, int64_t interval_ms)
{
    struct job *job = allocate(host, json_array_size(uuids), interval_ms);

    for (size_t i = 0; i < job->count; i++) {
        json_t *seed = json_pack("{sO}", "uuid", json_array_get(uuids, i));
        usage_restore(&job->gpus[i], seed, true);
        json_decref(seed);
    }
    start_watching(job);
    return job;
}

static json_int_t integer(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

struct job *job_restore(const struct job_host *host, const json_t *saved)
{
    const json_t *gpus = json_object_get(saved, "gpus");
    struct job *job = allocate(host, json_array_size(gpus), integer(saved, "interval_ms"));
    int64_t now_ns = job->clock.watched_ns, elapsed_ns = integer(saved, "elapsed_ns");
    bool same_boot = boot_id()[0] != '\0' && member_is(saved, "boot_id", boot_id());

    job->started_ns = integer(saved, "started_ns");
    job->restarts = integer(saved, "engine_restarts") + 1;
    job->simulated = json_is_true(json_object_get(saved, "simulated"));
    job->clock.origin_ns =
        now_ns - max_i64(elapsed_ns, same_boot ? now_ns - integer(saved, "origin_ns")
                                               : clock_wall_ns() - job->started_ns);
    for (size_t i = 0; i < job->count; i++)
        usage_restore(&job->gpus[i], json_array_get(gpus, i), same_boot);
    start_watching(job);
    return job;
}

void job_free(struct job *job)
{
    uuid_watch_free(job->watch);
    for (size_t i = 0; i < job->count; i++)
        sightings_clear(&job->gpus[i].sightings);
    free(job);
}

json_t *job_save(const struct job *job)
{
    json_t *gpus = json_array();

    for (size_t i = 0; i < job->count; i++)
        json_array_append_new(gpus, usage_save(&job->gpus[i]));
    return json_pack("{sI ss sI sI sI sI sb so}", "started_ns", (json_int_t)job->started_ns,
                     "boot_id", boot_id(), "origin_ns", (json_int_t)job->clock.origin_ns,
                     "elapsed_ns", (json_int_t)(clock_now_ns() - job->clock.origin_ns),
                     "interval_ms", (json_int_t)(job->clock.interval_ns / MS), "engine_restarts",
                     job->restarts, "simulated", job->simulated, "gpus", gpus);
}

void job_refresh(struct job *job)
{
    job->refreshed_ns = clock_now_ns();
    uuid_watch_refresh(job->watch);
}

bool job_is_fresh(struct job *job, bool with_profiling)
{
    observe(job);
    return clock_now_ns() - job->refreshed_ns >= JOB_FRESH_WAIT_NS ||
           (uuid_watch_is_fresh(job->watch, SOURCE_NVML) &&
            (!with_profiling || uuid_watch_is_fresh(job->watch, SOURCE_GPM)));
}

json_t *job_report(const struct job *job, const char *id, bool final)
{
    double seconds =
        to_seconds((final ? job->refreshed_ns : clock_now_ns()) - job->clock.origin_ns);
    double started = to_seconds(job->started_ns);
    json_t *gpus = json_array();

    for (size_t i = 0; i < job->count; i++)
        seconds = fmax(seconds, job->gpus[i].last_at);
    for (size_t i = 0; i < job->count; i++)
        json_array_append_new(gpus, usage_report(&job->gpus[i], seconds));
    return json_pack("{si ss sb sf so sf sI sI so}", "version", REPORT_VERSION, "id", id,
                     "simulated", job->simulated, "started", started, "stopped",
                     final ? json_real(started + seconds) : json_null(), "seconds", seconds,
                     "interval_ms", (json_int_t)(job->clock.interval_ns / MS), "engine_restarts",
                     job->restarts, "gpus", gpus);
}

json_t *job_pids(const struct job *job)
{
    json_t *pids = json_array();

    for (size_t i = 0; i < job->count; i++) {
        const json_t *list = json_object_get(job->gpus[i].sightings.processes, "list");
        for (size_t j = 0; j < json_array_size(list); j++)
            json_array_append(pids, json_object_get(json_array_get(list, j), "pid"));
    }
    return pids;
}
