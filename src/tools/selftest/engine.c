#include "tools/selftest/engine.h"

#include "base/text.h"
#include "daemon/private_engine.h"
#include "model/fields/field.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define POLL_NS (20 * MS)
#define DISCOVERY_NS (15 * SECOND)
#define SURVEY_NS (600 * MS)
#define LONGEST_SURVEY_NS (3 * SECOND)

/* Its counters file has no profiling field, so that only the watched ones are sampled. */
static bool start_engine(struct engine_link *link, const struct selftest_setting *setting,
                         const char *source)
{
    int counters = memfd_create("counters", MFD_CLOEXEC);
    char path[32];

    *link = (struct engine_link){.program = setting->program, .client.fd = -1};
    snprintf(path, sizeof(path), "/proc/self/fd/%d", counters);
    if (dprintf(counters, "DCGM_FI_DEV_GPU_UTIL, gauge, Utilisation.\n") < 0) {
        perror("warpgauge: cannot make a counters file");
    } else {
        /* A simulation is entered already, and the engine inherits it. */
        link->client.fd = private_engine_start((const char *const[]){
            "--collectors", path, "--collect-interval", "250", "--devices", "f",
            "--profiling-source", source, setting->simulated ? "--kmsg=none" : NULL, NULL});
    }
    close(counters);
    link->is_private = link->client.fd >= 0;
    return link->is_private;
}

static bool is_discovered(const struct doc_status *status)
{
    const struct doc_reason *trouble = status->driver.reason;

    FOR_EACH(gpu, status->gpus) {
        const struct doc_source *nvml = gpu->sources.of[SOURCE_NVML];
        if (gpu->card.uuid[0] == '\0' && (nvml == NULL || nvml->reason == NULL))
            return false;
    }
    return status->gpus.count > 0 || (trouble != NULL && trouble->status != STATUS_PENDING);
}

/* False if the engine has none. The caller frees the reply. */
static bool wait_for_gpus(struct engine_link *link, struct rpc_reply *reply)
{
    int64_t deadline_ns = clock_now_ns() + DISCOVERY_NS;
    bool answered;

    while ((answered = link_call(link, &(struct rpc_request){.command = RPC_STATUS}, reply)) &&
           !is_discovered(reply->status) && clock_now_ns() < deadline_ns) {
        rpc_reply_free(reply);
        clock_sleep_ns(POLL_NS);
    }
    if (!answered || reply->status->gpus.count > 0)
        return answered;
    const struct doc_reason *trouble = reply->status->driver.reason;
    fprintf(stderr, "%s: there is no GPU to test: %s\n", link->program,
            trouble != NULL ? trouble->text : "the driver lists none");
    return false;
}

static bool look_at_gpu(struct engine_link *link, const char *name, struct selftest_gpu *out)
{
    char printable[128];
    struct scalar named = scalar_text(printable);
    struct rpc_reply reply;

    TEXT_COPY(printable, name);
    text_make_printable(printable);
    if (!link_call(link, &(struct rpc_request){.command = RPC_STATUS, .gpus = {&named, 1, 0}},
                   &reply))
        return false;
    const struct doc_gpu *gpu = reply.status->gpus.items;
    bool found = reply.status->gpus.count > 0 && gpu->card.uuid[0] != '\0';
    if (found) {
        struct optional_real percent = doc_field_number(&gpu->fields, FIELD_GPU_UTIL);
        out->number = (int)doc_gpu_id(gpu);
        TEXT_COPY(out->uuid, gpu->card.uuid);
        TEXT_COPY(out->name, gpu->card.name);
        if (percent.known && percent.value > out->utilisation_percent)
            out->utilisation_percent = (int)percent.value;
    } else {
        fprintf(stderr, "%s: the driver cannot reach that GPU; see `warpgauge doctor`\n",
                link->program);
    }
    rpc_reply_free(&reply);
    return found;
}

bool selftest_survey(const struct selftest_setting *setting, const char *name,
                     struct selftest_gpu *out)
{
    struct engine_link link;
    struct rpc_reply reply;

    *out = (struct selftest_gpu){.utilisation_percent = -1};
    if (!start_engine(&link, setting, "none"))
        return false;
    bool found = wait_for_gpus(&link, &reply);
    int64_t start_ns = clock_now_ns();
    while (found && clock_now_ns() - start_ns <
                        (out->utilisation_percent < 0 ? LONGEST_SURVEY_NS : SURVEY_NS)) {
        clock_sleep_ns(5 * POLL_NS);
        found = look_at_gpu(&link, name, out);
    }
    rpc_reply_free(&reply);
    link_close(&link);
    return found;
}

/* A watch covers every GPU, and must not take the counters of those that are not being tested. */
static bool pause_others(struct engine_link *link, const struct doc_status *status,
                         const char *uuid)
{
    struct rpc_request request = {.command = RPC_PAUSE};
    struct arena arena = {0};

    FOR_EACH(gpu, status->gpus) {
        if (strcmp(gpu->card.uuid, uuid) != 0)
            *ARRAY_ADD(&arena, &request.gpus) = scalar_integer(doc_gpu_id(gpu));
    }
    bool paused = request.gpus.count == 0 || link_call(link, &request, NULL);
    arena_free(&arena);
    return paused;
}

bool selftest_open_engine(struct engine_link *link, const struct selftest_setting *setting,
                          const char *source, const char *uuid)
{
    struct rpc_reply reply;

    if (!start_engine(link, setting, source))
        return false;
    bool ready = wait_for_gpus(link, &reply) && pause_others(link, reply.status, uuid);
    rpc_reply_free(&reply);
    if (!ready)
        link_close(link);
    return ready;
}
