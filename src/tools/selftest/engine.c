#include "tools/selftest/engine.h"

#include "codec/json_text.h"
#include "daemon/private_engine.h"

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

static bool is_discovered(json_t *reply)
{
    const json_t *status = json_object_get(reply, "status");
    const json_t *gpus = json_object_get(status, "gpus");
    const char *trouble = "pending";
    json_t *failure;

    for (size_t i = 0; i < json_array_size(gpus); i++) {
        json_t *gpu = json_array_get(gpus, i);
        if (!json_is_string(json_object_get(gpu, "uuid")) &&
            json_unpack(gpu, "{s{s{so}}}", "sources", "nvml", "reason", &failure) != 0)
            return false;
    }
    json_unpack(reply, "{s{s{s{ss}}}}", "status", "driver", "reason", "status", &trouble);
    return json_array_size(gpus) > 0 || strcmp(trouble, "pending") != 0;
}

/* The engine's GPUs, which the caller owns; NULL if there are none. */
static json_t *wait_for_gpus(struct engine_link *link)
{
    int64_t deadline_ns = clock_now_ns() + DISCOVERY_NS;
    const char *trouble = "the driver lists none";
    json_t *reply;

    while ((reply = link_call_json(link, request_new("status", NULL))) != NULL &&
           !is_discovered(reply) && clock_now_ns() < deadline_ns) {
        json_decref(reply);
        clock_sleep_ns(POLL_NS);
    }
    json_t *gpus = json_object_get(json_object_get(reply, "status"), "gpus");
    if (reply != NULL && json_array_size(gpus) == 0) {
        json_unpack(reply, "{s{s{s{ss}}}}", "status", "driver", "reason", "text", &trouble);
        fprintf(stderr, "%s: there is no GPU to test: %s\n", link->program, trouble);
    }
    gpus = json_array_size(gpus) > 0 ? json_incref(gpus) : NULL;
    json_decref(reply);
    return gpus;
}

static bool look_at_gpu(struct engine_link *link, const char *name, struct selftest_gpu *out)
{
    json_t *reply =
        link_call_json(link, json_pack("{ss s[o]}", "command", "status", "gpus", json_text(name)));
    json_t *gpu = json_array_get(json_object_get(json_object_get(reply, "status"), "gpus"), 0);
    const char *uuid = NULL, *model = "";
    int percent = -1;

    json_unpack(gpu, "{si ss ss}", "gpu", &out->number, "uuid", &uuid, "name", &model);
    json_unpack(gpu, "{s[{si}]}", "fields", "value", &percent);
    bool found = uuid != NULL;
    if (found) {
        TEXT_COPY(out->uuid, uuid);
        TEXT_COPY(out->name, model);
        out->utilisation_percent = (int)max_i64(out->utilisation_percent, percent);
    } else if (reply != NULL) {
        fprintf(stderr, "%s: the driver cannot reach that GPU; see `warpgauge doctor`\n",
                link->program);
    }
    json_decref(reply);
    return found;
}

bool selftest_survey(const struct selftest_setting *setting, const char *name,
                     struct selftest_gpu *out)
{
    struct engine_link link;

    *out = (struct selftest_gpu){.utilisation_percent = -1};
    if (!start_engine(&link, setting, "none"))
        return false;
    json_t *gpus = wait_for_gpus(&link);
    bool found = gpus != NULL;
    int64_t start_ns = clock_now_ns();
    while (found && clock_now_ns() - start_ns <
                        (out->utilisation_percent < 0 ? LONGEST_SURVEY_NS : SURVEY_NS)) {
        clock_sleep_ns(5 * POLL_NS);
        found = look_at_gpu(&link, name, out);
    }
    json_decref(gpus);
    link_close(&link);
    return found;
}

/* A watch covers every GPU, and must not take the counters of those that are not being tested. */
static bool pause_others(struct engine_link *link, const json_t *gpus, const char *uuid)
{
    json_t *others = json_array();

    for (size_t i = 0; i < json_array_size(gpus); i++) {
        const json_t *gpu = json_array_get(gpus, i);
        const char *its_uuid = json_string_value(json_object_get(gpu, "uuid"));
        if (its_uuid == NULL || strcmp(its_uuid, uuid) != 0)
            json_array_append(others, json_object_get(gpu, "gpu"));
    }
    if (json_array_size(others) == 0) {
        json_decref(others);
        return true;
    }
    json_t *reply = link_call_json(link, json_pack("{ss so}", "command", "pause", "gpus", others));
    bool paused = reply != NULL;
    json_decref(reply);
    return paused;
}

bool selftest_open_engine(struct engine_link *link, const struct selftest_setting *setting,
                          const char *source, const char *uuid)
{
    if (!start_engine(link, setting, source))
        return false;
    json_t *gpus = wait_for_gpus(link);
    bool ready = gpus != NULL && pause_others(link, gpus, uuid);
    json_decref(gpus);
    if (!ready)
        link_close(link);
    return ready;
}
