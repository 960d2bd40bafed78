#include "services/findings/findings.h"

#include "services/history/history.h"

#include <math.h>
#include <string.h>

/* Profiling values come this much later than the others. */
#define LATE_SECONDS 2

struct judged {
    char uuid[VALUE_TEXT_SIZE]; /* a slot may pass to another card or instance */
    struct finding_memory memory;
};

struct findings_service {
    struct engine *engine;
    struct node_history *history;
    struct allocation_source allocations;
    struct history_listener listener;
    struct judged *slots[MAX_ENTITIES];
    int64_t judged_second; /* or 0 */
    unsigned seconds_with_gpus;
};

static const char *uuid_of(const struct gpu *gpu)
{
    const struct identity *identity = &gpu->monitor.identity;

    return gpu->parent != NULL ? identity->instance.uuid : identity->uuid;
}

static struct finding_memory *memory_of(struct findings_service *service, const struct gpu *gpu)
{
    struct judged **slot = &service->slots[gpu->slot];

    if (*slot == NULL)
        *slot = xcalloc(1, sizeof(**slot));
    if (strcmp((*slot)->uuid, uuid_of(gpu)) != 0) {
        (*slot)->memory = (struct finding_memory){0};
        TEXT_COPY((*slot)->uuid, uuid_of(gpu));
    }
    return &(*slot)->memory;
}

/* The health service has it read. */
static struct optional_integer count_nvlinks(const struct gpu *gpu)
{
    const struct cell *cell = store_find(gpu->monitor.store, FIELD_LINKS_UP);
    const struct reading *reading = cell != NULL ? cell_latest(cell) : NULL;

    if (reading == NULL || reading->status != STATUS_OK)
        return integer_if(false, 0);
    return integer_if(true, __builtin_popcountll((uint64_t)reading->value.integer));
}

static void fill_window(struct window *window, const struct gpu_series *series, int64_t last)
{
    for (int64_t second = last; series != NULL && second > last - WINDOW_SECONDS; second--) {
        double values[HISTORY_COLUMNS];
        for (enum history_column column = 0; column < HISTORY_COLUMNS; column++) {
            struct optional_real value = series_value(series, column, second);
            values[column] = value.known ? value.value : NAN;
        }
        window_add(window, values);
    }
}

static void judge_at(struct findings_service *service, int64_t second)
{
    size_t count = 0;

    FOR_EACH_GPU(gpu, service->engine)
        count += 1 + gpu->instance_count;
    struct subject *subjects = xcalloc(count, sizeof(*subjects)), *subject = subjects;
    FOR_EACH_GPU(gpu, service->engine) {
        if (gpu->instance_count == 0)
            service->allocations.add(service->allocations.context, gpu, &subject->allocation);
        FOR_EACH_PART(part, gpu) {
            subject->model = gpu->monitor.identity.name;
            subject->instance_id = part != gpu ? (int)part->entity.number : -1;
            subject->processes = history_processes(gpu);
            subject->nvlinks_up = count_nvlinks(gpu);
            subject->memory = memory_of(service, part);
            fill_window(&subject++->window, history_series(service->history, part), second);
        }
    }
    judge_findings(subjects, (size_t)(subject - subjects), second);
    free(subjects);
}

static void forget_all(struct findings_service *service)
{
    for (size_t i = 0; i < MAX_ENTITIES; i++) {
        free(service->slots[i]);
        service->slots[i] = NULL;
    }
}

/* Whether the metrics may have to change. */
static bool has_any(const struct findings_service *service)
{
    FOR_EACH_GPU(gpu, service->engine) {
        FOR_EACH_PART(part, gpu) {
            for (enum finding_kind kind = 0; kind < FINDING_KINDS; kind++) {
                if (finding_of(part, kind) != NULL)
                    return true;
            }
        }
    }
    return false;
}

static void on_second(void *context)
{
    struct findings_service *service = context;
    int64_t second = history_now(service->history) - LATE_SECONDS;
    int64_t elapsed = second - service->judged_second;

    /* The first judgement waits for the GPUs and their processes. */
    if (service->seconds_with_gpus < JUDGE_EVERY_SECONDS) {
        service->seconds_with_gpus += engine_next_gpu(service->engine, NULL) != NULL;
        return;
    }
    if (elapsed >= 0 && elapsed < JUDGE_EVERY_SECONDS)
        return;
    bool had_any = has_any(service);
    /* After a restart, a pause or a jump of the clock, the findings are made again from history. */
    if (elapsed < 0 || elapsed > WINDOW_SECONDS) {
        forget_all(service);
        for (int64_t ago = LONGEST_EVIDENCE_SECONDS; ago > 0; ago -= JUDGE_EVERY_SECONDS)
            judge_at(service, second - ago);
    }
    judge_at(service, second);
    service->judged_second = second;
    if (had_any || has_any(service))
        engine_show_change(service->engine);
}

void findings_start(struct engine *engine, struct node_history *history,
                    struct allocation_source allocations)
{
    struct findings_service *service = xcalloc(1, sizeof(*service));

    service->engine = engine;
    service->history = history;
    service->allocations = allocations;
    service->listener = (struct history_listener){.on_second = on_second, .context = service};
    history_listen(history, &service->listener);
    engine_set_findings(engine, service);
}

void findings_stop(struct engine *engine)
{
    struct findings_service *service = engine_findings(engine);

    if (service == NULL)
        return;
    engine_set_findings(engine, NULL);
    history_unlisten(&service->listener);
    forget_all(service);
    free(service);
}

bool findings_are_judged(const struct engine *engine)
{
    return engine_findings(engine) != NULL;
}

const struct doc_finding *finding_of(const struct gpu *gpu, enum finding_kind kind)
{
    const struct findings_service *service = engine_findings(gpu->engine);
    const struct judged *judged = service != NULL ? service->slots[gpu->slot] : NULL;

    if (judged == NULL || !judged->memory.of[kind].is_found ||
        strcmp(judged->uuid, uuid_of(gpu)) != 0)
        return NULL;
    return &judged->memory.of[kind].finding;
}
