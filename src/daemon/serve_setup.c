#include "daemon/serve_setup.h"

#include "base/log.h"
#include "base/state_folder.h"
#include "config/counters_source.h"
#include "daemon/private_engine.h"
#include "daemon/simulation.h"
#include "inject/fault_table.h"
#include "services/health/service.h"
#include "services/workloads/kubernetes/configmap.h"
#include "sources/nvidia/nvml/process_owner.h"

#include <stdlib.h>
#include <string.h>

const char *unless_none(const char *value)
{
    return value != NULL && strcmp(value, "none") != 0 ? value : NULL;
}

bool serve_prepare_driver(const struct serve_options *options, struct fault_table **faults,
                          struct buffer *error)
{
    if (options->proc_root != NULL)
        setenv(PROC_ROOT_VARIABLE, options->proc_root, 1);
    if (options->simulate == NULL && !options->allow_injection)
        return true;
    int fd = options->simulate != NULL ? simulation_enter(options->simulate, error)
                                       : simulation_wrap_driver(error);
    if (fd < 0)
        return false;
    if (options->simulate != NULL)
        log_warn("SIMULATED: all data comes from the scenario %s, not from a GPU",
                 options->simulate);
    if (!options->allow_injection)
        return true;
    log_warn("fault injection is allowed, so readings are marked as simulated");
    *faults = fault_table_map(fd, error);
    return *faults != NULL;
}

struct engine_settings serve_engine_settings(const struct serve_options *options)
{
    enum profiling_source source = options->profiling_source;

    return (struct engine_settings){
        .monitor = {.use_gpm = source == PROFILING_AUTO || source == PROFILING_GPM,
                    .use_pm = source == PROFILING_AUTO || source == PROFILING_PM,
                    .force_sysclk = options->pm_sysclk,
                    .buffer_cap_bytes = options->pm_memory_bytes},
        .driver_timeout_ns = options->driver_timeout_ns,
        .kernel_log = unless_none(options->kmsg),
        .simulated = options->simulate != NULL || options->allow_injection,
        .simulator = options->simulate != NULL};
}

struct health_service *serve_start_health(struct event_base *loop, struct engine *engine,
                                          const struct serve_options *options, bool is_private)
{
    const char *root = getenv(HOST_ROOT_VARIABLE);
    struct buffer folder = {0};

    state_folder_find(options->state_dir, engine_settings(engine)->simulated, &folder);
    const struct health_settings settings = {
        .state_folder = folder.data,
        .only_reads_state = is_private && !private_engine_keeps_state(),
        .is_brief = is_private,
        .host_root = root != NULL || options->simulate != NULL ? root : ""};
    struct health_service *service = health_service_new(loop, engine, &settings);
    buffer_free(&folder);
    return service;
}

/* The host engine watches only what tells of health, until its clients ask for more. */
struct counters *serve_first_counters(const struct serve_options *options, struct buffer *error)
{
    static const char least[] = "DCGM_FI_DEV_XID_ERRORS\n";

    if (options->host_engine)
        return counters_parse(least, strlen(least), "built in", error);
    return counters_with_overrides(options->cluster.configmap != NULL
                                       ? configmap_read(&options->cluster)
                                       : counters_read(options),
                                   options);
}
