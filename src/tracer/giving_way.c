#include "tracer/giving_way.h"

#include "tracer/link.h"
#include "tracer/redirect.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdatomic.h>
#include <string.h>

#define OWN_CUPTI "uses CUPTI itself, as torch.profiler does"

/* X(symbol, whether it needs the hardware counters). None has over six arguments. */
#define CLASHING_CALLS(X)                            \
    X(cuptiSubscribe, false)                         \
    X(cuptiSubscribe_v2, false)                      \
    X(cuptiActivityRegisterCallbacks, false)         \
    X(cuptiActivityRegisterTimestampCallback, false) \
    X(cuptiActivitySetAttribute, false)              \
    X(cuptiActivityEnable, false)                    \
    X(cuptiActivityEnableContext, false)             \
    X(cuptiActivityEnableAndDump, false)             \
    X(cuptiFinalize, false)                          \
    X(cuptiProfilerInitialize, true)                 \
    X(cuptiProfilerGetCounterAvailability, true)     \
    X(cuptiProfilerBeginSession, true)               \
    X(cuptiRangeProfilerEnable, true)                \
    X(cuptiPmSamplingGetCounterAvailability, true)   \
    X(cuptiPmSamplingEnable, true)                   \
    X(cuptiPCSamplingEnable, true)

typedef int any_call(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t);

static void (*_Atomic leave_cupti)(const char *cause);

static void make_way(bool needs_counters)
{
    static atomic_bool has_asked;

    leave_cupti(OWN_CUPTI);
    if (needs_counters && !has_asked && link_connect()) {
        link_ask(TRACE_WANTS_COUNTERS, NULL, 0, NULL);
        has_asked = true;
    }
}

#define X(symbol, needs_counters)                                                               \
    static any_call *real_##symbol;                                                             \
    static int before_##symbol(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e, \
                               uintptr_t f)                                                     \
    {                                                                                           \
        make_way(needs_counters);                                                               \
        return real_##symbol(a, b, c, d, e, f);                                                 \
    }
CLASHING_CALLS(X)
#undef X

static const struct {
    const char *symbol;
    any_call **real, *ours;
} calls[] = {
#define X(symbol, needs_counters) {#symbol, &real_##symbol, before_##symbol},
    CLASHING_CALLS(X)
#undef X
};

void giving_way_watch(void *cupti, void (*leave)(const char *cause))
{
    struct redirection list[ARRAY_LEN(calls)];

    leave_cupti = leave;
    for (size_t i = 0; i < ARRAY_LEN(calls); i++) {
        list[i].from = dlsym(cupti, calls[i].symbol);
        memcpy(calls[i].real, &list[i].from, sizeof(void *));
        memcpy(&list[i].to, &calls[i].ours, sizeof(void *));
    }
    if (!redirect_functions(list, ARRAY_LEN(list)))
        link_note(NOTE_TRACING, "may not change its own memory's protection, so tracing cannot "
                                "give way if it uses CUPTI itself");
}

struct copies {
    size_t count;
    char first[PATH_MAX];
};

static int count_copy(struct dl_phdr_info *object, size_t size, void *context)
{
    struct copies *copies = context;
    const char *file = basename(object->dlpi_name);

    (void)size;
    /* In a Python wheel the name may have a hash after a dash. */
    if ((strncmp(file, "libcupti.so", 11) == 0 || strncmp(file, "libcupti-", 9) == 0) &&
        copies->count++ == 0)
        TEXT_COPY(copies->first, object->dlpi_name);
    return 0;
}

void *giving_way_find_cupti(void)
{
    struct copies copies = {0};

    dl_iterate_phdr(count_copy, &copies);

    const char *const paths[] = {copies.first, secure_getenv(TRACER_CUPTI_VARIABLE),
                                 "libcupti.so.13", "libcupti.so.12"};
    void *cupti = NULL;
    for (size_t i = 0; i < ARRAY_LEN(paths) && cupti == NULL; i++)
        cupti = paths[i] != NULL && paths[i][0] != '\0' ? dlopen(paths[i], RTLD_LAZY) : NULL;
    return cupti;
}

bool giving_way_sees_copies(void)
{
    struct copies copies = {0};

    dl_iterate_phdr(count_copy, &copies);
    return copies.count > 1;
}
