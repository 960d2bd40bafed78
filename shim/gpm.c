#include "gpm.h"

#include "base/clock.h"
#include "match.h"
#include "placeholders.h"

#include <pthread.h>
#include <stdlib.h>

struct sample {
    const struct nvml_gpm_sample *handle;
    const struct gpu *gpu;
    int64_t allocated_ns, taken_ns;
    struct sample *next;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct sample *samples;

static struct sample **find(const struct nvml_gpm_sample *handle)
{
    struct sample **link = &samples;

    while (*link != NULL && (*link)->handle != handle)
        link = &(*link)->next;
    return link;
}

static struct sample describe(const struct nvml_gpm_sample *handle)
{
    struct sample copy = {.allocated_ns = match_process_start_ns()};

    pthread_mutex_lock(&lock);
    const struct sample *sample = *find(handle);
    if (sample != NULL)
        copy = *sample;
    pthread_mutex_unlock(&lock);
    return copy;
}

static struct sample sample_of(const struct call *call)
{
    const struct nvml_gpm_query *query = call_argument(call, "struct nvml_gpm_query *");

    return describe(query != NULL ? query->later : call_argument(call, "struct nvml_gpm_sample *"));
}

const struct gpu *gpm_gpu(const struct call *call)
{
    return sample_of(call).gpu;
}

int64_t gpm_session_ns(const struct call *call)
{
    if (call->symbol == SYMBOL_nvmlGpmSampleAlloc ||
        call->symbol == SYMBOL_nvmlGpmQueryDeviceSupport)
        return clock_now_ns();
    return sample_of(call).allocated_ns;
}

void gpm_forget(const struct call *call)
{
    if (call->symbol != SYMBOL_nvmlGpmSampleFree)
        return;
    pthread_mutex_lock(&lock);
    struct sample **link = find(call->arguments[0].pointer);
    struct sample *sample = *link;
    if (sample != NULL)
        *link = sample->next;
    pthread_mutex_unlock(&lock);
    free(sample);
}

static void note_use(const struct nvml_gpm_sample *handle, const struct gpu *gpu)
{
    int64_t now_ns = clock_now_ns();

    pthread_mutex_lock(&lock);
    struct sample **link = find(handle);
    if (*link == NULL) {
        *link = xcalloc(1, sizeof(**link));
        **link = (struct sample){.handle = handle, .allocated_ns = now_ns};
    }
    (*link)->gpu = gpu;
    (*link)->taken_ns = now_ns;
    pthread_mutex_unlock(&lock);
}

/* These are byte rates; every lower id is a percentage. */
static bool is_link(unsigned id)
{
    return id == NVML_GPM_PCIE_TX || id == NVML_GPM_PCIE_RX || id >= NVML_GPM_NVLINK_RX;
}

static void alter(const struct call *call, struct nvml_gpm_query *query)
{
    int64_t from_ns = describe(query->earlier).taken_ns, to_ns = describe(query->later).taken_ns;
    double live = match_live_share(call, FAULT_FROZEN, from_ns, to_ns);
    double sm_live = match_live_share(call, FAULT_FROZEN_SM, from_ns, to_ns);
    bool impossible = match_fire_kind(call, FAULT_IMPOSSIBLE);

    for (unsigned i = 0; i < query->count; i++) {
        struct nvml_gpm_metric *metric = &query->metrics[i];
        bool is_traffic = is_link(metric->id) || metric->id == NVML_GPM_DRAM;

        if (metric->result != NVML_OK)
            continue;
        metric->value *= is_traffic || live < sm_live ? live : sm_live;
        if (impossible && !is_link(metric->id))
            metric->value = IMPOSSIBLE_PERCENT;
    }
}

void gpm_observe(const struct call *call)
{
    if (call->symbol == SYMBOL_nvmlGpmSampleAlloc)
        note_use(*(struct nvml_gpm_sample **)call->arguments[0].pointer, call->gpu);
    else if (call->symbol == SYMBOL_nvmlGpmSampleGet || call->symbol == SYMBOL_nvmlGpmMigSampleGet)
        note_use(call_argument(call, "struct nvml_gpm_sample *"), call->gpu);
    else if (call->symbol == SYMBOL_nvmlGpmMetricsGet)
        alter(call, call->arguments[0].pointer);
}
