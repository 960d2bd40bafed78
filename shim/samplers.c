#include "samplers.h"

#include "base/clock.h"

#include <pthread.h>
#include <stdlib.h>

/* Real CUPTI calls hold this for reading; closing another thread's sampler needs it alone. */
static pthread_rwlock_t gate = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER;
static struct sampler *samplers; /* newest first */

/* Every block that has a sampler has it first. */
static struct cupti_sampler **first_member(const struct call *call)
{
    struct cupti_sampler_call *block = call->arguments[0].pointer;

    return block->header.size >= sizeof(*block) ? &block->sampler : NULL;
}

static struct sampler *named_sampler(const struct call *call)
{
    struct cupti_sampler **member = first_member(call);

    pthread_mutex_lock(&list_lock);
    struct sampler *sampler = member != NULL ? samplers : NULL;
    while (sampler != NULL && (void *)sampler != *member)
        sampler = sampler->next;
    pthread_mutex_unlock(&list_lock);
    return sampler;
}

static struct sampler *current_sampler(const struct gpu *gpu)
{
    pthread_mutex_lock(&list_lock);
    struct sampler *sampler = samplers;
    while (sampler != NULL && (sampler->gpu != gpu || sampler->disabled))
        sampler = sampler->next;
    pthread_mutex_unlock(&list_lock);
    return sampler;
}

const struct gpu *samplers_gpu(const struct call *call)
{
    const struct sampler *sampler = named_sampler(call);

    return sampler != NULL ? sampler->gpu : NULL;
}

int64_t samplers_session_ns(const struct call *call)
{
    const struct sampler *sampler = named_sampler(call);

    if (sampler == NULL && call->symbol != SYMBOL_cuptiPmSamplingEnable)
        sampler = current_sampler(call->gpu);
    return sampler != NULL ? sampler->enabled_ns : clock_now_ns();
}

static int enable(const struct call *call)
{
    struct cupti_enable *block = call->arguments[0].pointer;
    int result = symbol_forward(call->symbol, call->arguments);

    if (result != CUPTI_OK)
        return result;
    struct sampler *sampler = xcalloc(1, sizeof(*sampler));
    pthread_mutex_lock(&list_lock);
    *sampler = (struct sampler){.real = block->sampler,
                                .gpu = call->gpu,
                                .enabled_ns = clock_now_ns(),
                                .clock_offset_ns = NEVER,
                                .next = samplers};
    samplers = sampler;
    pthread_mutex_unlock(&list_lock);
    block->sampler = (void *)sampler;
    return CUPTI_OK;
}

static int call_on(struct sampler *sampler, const struct call *call, sampler_forward *forward)
{
    struct cupti_sampler **member = first_member(call);
    bool stops = call->symbol == SYMBOL_cuptiPmSamplingStop;
    bool disables = call->symbol == SYMBOL_cuptiPmSamplingDisable;
    int result = stops || disables ? CUPTI_OK : CUPTI_INVALID_OPERATION;

    if (sampler->real != NULL) {
        *member = sampler->real;
        result = forward(call, sampler);
        *member = (void *)sampler;
    }
    if (result != CUPTI_OK)
        return result;
    if (stops || call->symbol == SYMBOL_cuptiPmSamplingStart)
        sampler->started = !stops;
    if (disables) {
        sampler->real = NULL;
        sampler->disabled = true;
    }
    return CUPTI_OK;
}

int samplers_forward(const struct call *call, sampler_forward *forward)
{
    struct sampler *named = named_sampler(call), *current = current_sampler(call->gpu);
    int result;

    pthread_rwlock_rdlock(&gate);
    if (call->symbol == SYMBOL_cuptiPmSamplingEnable)
        result = enable(call);
    else if (named != NULL)
        result = call_on(named, call, forward);
    else if (current != NULL && current->real != NULL)
        result = forward(call, current);
    else
        result = symbol_forward(call->symbol, call->arguments);
    pthread_rwlock_unlock(&gate);
    return result;
}

void samplers_forget(const struct call *call)
{
    struct sampler *sampler = named_sampler(call), **link = &samplers;

    if (sampler == NULL)
        return;
    pthread_mutex_lock(&list_lock);
    while (*link != sampler)
        link = &(*link)->next;
    *link = sampler->next;
    pthread_mutex_unlock(&list_lock);
    free(sampler);
}

/* With the gate held for writing. */
static void close_behind_gate(const struct gpu *gpu)
{
    pthread_mutex_lock(&list_lock);
    for (struct sampler *sampler = samplers; sampler != NULL; sampler = sampler->next) {
        struct cupti_sampler_call block = {{.size = sizeof(block)}, sampler->real};

        if (sampler->real == NULL || (gpu != NULL && sampler->gpu != gpu))
            continue;
        if (sampler->started)
            REAL(cuptiPmSamplingStop, {&block});
        REAL(cuptiPmSamplingDisable, {&block});
        sampler->real = NULL;
    }
    pthread_mutex_unlock(&list_lock);
}

void samplers_close(const struct gpu *gpu)
{
    pthread_rwlock_wrlock(&gate);
    close_behind_gate(gpu);
    pthread_rwlock_unlock(&gate);
}

/* The gate stays shut, or other threads would report errors that no real crash gives. */
void samplers_close_for_good(void)
{
    pthread_rwlock_wrlock(&gate);
    close_behind_gate(NULL);
}
