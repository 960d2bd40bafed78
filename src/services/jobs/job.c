#include "services/jobs/job.h"

#include "base/clock.h"
#include "services/groups/member_watch.h"
#include "services/jobs/node_clock.h"
#include "services/jobs/usage.h"

#include <event2/event.h>
#include <math.h>
#include <string.h>

enum {
    SHORTEST_INTERVAL_MS = 10,
};

struct job {
    const struct job_host *host;
    struct job_clock clock;
    int64_t started_ns; /* since 1970 */
    int64_t refreshed_ns, health_asked_ns;
    int64_t restarts;
    bool simulated, is_guests;
    double no_engine_seconds;
    struct member_watch *watch;
    struct members members;
    struct {
        struct usage *items;
        size_t count;
    } usages; /* the GPUs come first */
};

static struct usage *insert_usage(struct job *job, size_t at, const struct saved_usage *saved)
{
    struct usage *all = xrealloc(job->usages.items, job->usages.count + 1, sizeof(*all));

    memmove(&all[at + 1], &all[at], (job->usages.count++ - at) * sizeof(*all));
    job->usages.items = all;
    usage_restore(&all[at], saved, &job->clock);
    return &all[at];
}

/* The Xids that it has had so far are not the job's. */
static void start_usage(struct job *job, const struct lasting_name *name, bool in_group)
{
    const struct entity *entity = lasting_name_find(job->host->engine, name);
    struct usage *usage = insert_usage(job, job->usages.count,
                                       &(struct saved_usage){.of = *name, .in_group = in_group});

    if (entity != NULL)
        usage_pass_xids(usage, entity);
}

static bool has_usage(const struct job *job, const struct entity *entity)
{
    FOR_EACH(usage, job->usages) {
        if (lasting_name_is_of(&usage->of, entity))
            return true;
    }
    return false;
}

static void add_late_gpus(struct job *job)
{
    size_t known = job->members.names.count;

    if (!members_catch_up(&job->members, job->host->engine))
        return;
    for (; known < job->members.names.count; known++) {
        const struct lasting_name *name = &job->members.names.items[known];
        int64_t id = lasting_name_find(job->host->engine, name)->ref.id;
        size_t at = 0;
        FOR_EACH(usage, job->usages)
            at += usage->of.kind == ENTITY_GPU && (!usage->gpu.known || usage->gpu.value < id);
        insert_usage(job, at, &(struct saved_usage){.of = *name, .gpu = integer_if(true, id)});
    }
    member_watch_narrow(job->watch, &job->members);
    event_active(job->host->save_soon, EV_TIMEOUT, 0);
}

/* A whole GPU's instances join as they appear. */
static void add_new_instances(struct job *job)
{
    size_t most = members_count(&job->members, ENTITY_GPU) + MAX_JOB_INSTANCES;

    FOR_EACH_GPU(gpu, job->host->engine) {
        if (gpu->instance_count == 0 || !has_usage(job, &gpu->entity))
            continue;
        for (unsigned i = 0; i < gpu->instance_count && job->usages.count < most; i++) {
            const struct entity *instance = &gpu->instances[i]->entity;
            if (has_usage(job, instance) || entity_uuid(instance)[0] == '\0')
                continue;
            struct lasting_name name = lasting_name_of(instance);
            start_usage(job, &name, false);
        }
    }
}

static void observe(void *context)
{
    struct job *job = context;

    add_late_gpus(job);
    add_new_instances(job);
    FOR_EACH(usage, job->usages) {
        if (usage_observe(usage, lasting_name_find(job->host->engine, &usage->of), job->watch,
                          &job->clock))
            event_active(job->host->save_soon, EV_TIMEOUT, 0);
    }
}

static void start_watching(struct job *job)
{
    const struct field *fields[MEASURE_ROWS];
    const struct member_watch_settings settings = {.fields = fields,
                                                   .count = MEASURE_ROWS,
                                                   .interval_ns = job->clock.interval_ns,
                                                   .with_instances = true,
                                                   .on_change = observe,
                                                   .context = job};

    for (size_t i = 0; i < MEASURE_ROWS; i++)
        fields[i] = measure_field(&measures[i]);
    job->simulated |= engine_settings(job->host->engine)->simulated;
    job->watch = member_watch_new(job->host->loop, job->host->engine, &job->members, &settings);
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

struct job *job_new(const struct job_host *host, int64_t owner, const struct members *members,
                    int64_t interval_ms)
{
    struct job *job = allocate(host, owner, interval_ms);

    memcpy(job->members.awaited, members->awaited, sizeof(members->awaited));
    /* A link has none of the measures. */
    for (enum entity_kind kind = 0; kind < ENTITY_KIND_COUNT; kind++) {
        FOR_EACH(name, members->names) {
            if (name->kind != kind || (kind != ENTITY_GPU && !is_mig_kind(kind)))
                continue;
            members_add(&job->members, name);
            start_usage(job, name, true);
        }
    }
    start_watching(job);
    return job;
}

struct job *job_restore(const struct job_host *host, int64_t owner, const struct saved_job *saved)
{
    struct job *job = allocate(host, owner, saved->interval_ms);
    int64_t now_ns = job->clock.watched_ns, elapsed_ns = max_i64(saved->elapsed_ns, 0);
    bool same_boot = is_this_boot(saved->boot_id);

    job->started_ns = saved->started_ns;
    job->restarts = saved->engine_restarts + 1;
    job->simulated = saved->simulated;
    job->clock.origin_ns =
        now_ns - max_i64(elapsed_ns,
                         same_boot ? now_ns - saved->origin_ns : clock_wall_ns() - job->started_ns);
    job->clock.saved_ns = job->clock.origin_ns + elapsed_ns;
    job->clock.same_boot = same_boot;
    job->no_engine_seconds = saved->no_engine_seconds + to_seconds(now_ns - job->clock.saved_ns);
    FOR_EACH(gpu, saved->gpus)
        insert_usage(job, job->usages.count, gpu);
    FOR_EACH(instance, saved->instances)
        insert_usage(job, job->usages.count, instance);
    FOR_EACH(usage, job->usages) {
        if (usage->of.kind == ENTITY_GPU || usage->in_group)
            members_add(&job->members, &usage->of);
    }
    members_await(&job->members, &saved->awaited);
    start_watching(job);
    return job;
}

void job_free(struct job *job)
{
    member_watch_free(job->watch);
    FOR_EACH(usage, job->usages)
        usage_clear(usage);
    members_clear(&job->members);
    free(job->usages.items);
    free(job);
}

struct saved_job job_save(struct job *job, struct arena *arena)
{
    struct saved_job saved = {.boot_id = boot_id(),
                              .started_ns = job->started_ns,
                              .origin_ns = job->clock.origin_ns,
                              .elapsed_ns = clock_now_ns() - job->clock.origin_ns,
                              .interval_ms = job->clock.interval_ns / MS,
                              .engine_restarts = job->restarts,
                              .simulated = job->simulated,
                              .no_engine_seconds = job->no_engine_seconds,
                              .awaited = members_list_awaited(&job->members, arena)};

    FOR_EACH(usage, job->usages) {
        saved_usages *list = usage->of.kind == ENTITY_GPU ? &saved.gpus : &saved.instances;
        *ARRAY_ADD(arena, list) = usage_save(usage, to_seconds(saved.elapsed_ns), arena);
    }
    return saved;
}

void job_refresh(struct job *job)
{
    job->refreshed_ns = clock_now_ns();
    job->health_asked_ns = health_refresh(job->host->engine, job->is_guests);
    member_watch_refresh(job->watch);
    observe(job); /* the engine may end before the readings come, and the Xids are known now */
}

void job_note_pause(struct job *job, int64_t duration_ns)
{
    FOR_EACH(usage, job->usages)
        gaps_note_pause(&usage->health_gaps, to_seconds(duration_ns));
}

bool job_is_fresh(struct job *job, bool with_profiling)
{
    bool fresh = clock_now_ns() - job->refreshed_ns >= JOB_FRESH_WAIT_NS ||
                 (member_watch_is_fresh(job->watch, SOURCE_NVML) &&
                  health_is_fresh(job->host->engine, job->health_asked_ns) &&
                  (!with_profiling || member_watch_is_fresh(job->watch, SOURCE_GPM)));

    FOR_EACH(usage, job->usages)
        usage->wants_verdict |= fresh;
    observe(job);
    return fresh;
}

struct doc_job *job_report(const struct job *job, const struct job_name *name, bool final,
                           struct arena *arena)
{
    struct doc_job *report = arena_alloc(arena, 1, sizeof(*report));
    double seconds =
        to_seconds((final ? job->refreshed_ns : clock_now_ns()) - job->clock.origin_ns);
    bool is_complete = members_are_known(&job->members) || gpus_are_listed(job->host->engine);

    FOR_EACH(usage, job->usages)
        seconds = fmax(seconds, usage->last_at);
    *report = (struct doc_job){.version = JOB_REPORT_FORMAT,
                               .id = arena_text(arena, name->id),
                               .simulated = job->simulated,
                               .started = to_seconds(job->started_ns),
                               .stopped = real_if(final, to_seconds(job->started_ns) + seconds),
                               .seconds = seconds,
                               .interval_ms = job->clock.interval_ns / MS,
                               .engine_restarts = integer_if(true, job->restarts),
                               .no_engine_seconds =
                                   real_if(true, round(job->no_engine_seconds * 1000) / 1000),
                               .gpus_complete = is_complete ? GPUS_COMPLETE : GPUS_INCOMPLETE,
                               .owner = owner_uid(name->owner)};
    FOR_EACH(usage, job->usages) {
        doc_usages *list = usage->of.kind == ENTITY_GPU ? &report->gpus : &report->instances;
        *ARRAY_ADD(arena, list) = usage_report(usage, seconds, arena);
    }
    FOR_EACH_GPU(gpu, job->host->engine) {
        if (job->members.awaited[gpu->id])
            *ARRAY_ADD(arena, &report->gpus) = usage_report_awaited(gpu->id, seconds, arena);
    }
    return report;
}

integer_array job_pids(const struct job *job, struct arena *arena)
{
    integer_array pids = {0};

    FOR_EACH(usage, job->usages) {
        FOR_EACH(process, usage->observations.processes.list)
            *ARRAY_ADD(arena, &pids) = process->pid;
    }
    return pids;
}
