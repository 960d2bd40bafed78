#include "cupti/host.h"

#include "cupti/entry.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static LIST_HEAD(, cupti_host) hosts;
static pthread_mutex_t hosts_lock = PTHREAD_MUTEX_INITIALIZER;

void host_touch(const struct cupti_host *host)
{
    const struct cupti_host *alive;

    pthread_mutex_lock(&hosts_lock);
    LIST_FOREACH(alive, &hosts, link)
        if (alive == host)
            break;
    pthread_mutex_unlock(&hosts_lock);
    if (alive == NULL)
        crash("the host object is null or was deinitialised");
}

int cuptiProfilerHostInitialize(struct cupti_host_initialize *call)
{
    struct availability_image available = {AVAILABILITY_MAGIC, true};

    ENTER(cuptiProfilerHostInitialize, call, call->chip);
    REQUIRE(chip_from_name(call->chip), CUPTI_INVALID_CHIP_NAME);
    if (call->availability != NULL)
        memcpy(&available, call->availability, sizeof(available));
    REQUIRE(available.magic == AVAILABILITY_MAGIC, CUPTI_INVALID_PARAMETER);

    call->host = xcalloc(1, sizeof(*call->host));
    call->host->set.magic = METRIC_SET_MAGIC;
    call->host->set.chip = chip_from_name(call->chip);
    call->host->for_ranges = call->profiler_type == CUPTI_FOR_RANGES;
    call->host->nvlink = available.nvlink;
    pthread_mutex_lock(&hosts_lock);
    LIST_INSERT_HEAD(&hosts, call->host, link);
    pthread_mutex_unlock(&hosts_lock);
    return CUPTI_OK;
}

int cuptiProfilerHostDeinitialize(struct cupti_host_deinitialize *call)
{
    ENTER(cuptiProfilerHostDeinitialize, call, true);
    host_touch(call->host);
    pthread_mutex_lock(&hosts_lock);
    LIST_REMOVE(call->host, link);
    pthread_mutex_unlock(&hosts_lock);
    free(call->host);
    return CUPTI_OK;
}

int cuptiProfilerHostGetSupportedChips(struct cupti_supported_chips *call)
{
    ENTER(cuptiProfilerHostGetSupportedChips, call, true);
    call->count = CHIP_COUNT;
    call->names = chip_names;
    return CUPTI_OK;
}

static bool offers(const struct cupti_host *host, const struct metric *metric)
{
    return metric != NULL && (metric->chips & host->set.chip) &&
           (host->for_ranges || !(metric->chips & RANGES_ONLY));
}

int cuptiProfilerHostGetBaseMetrics(struct cupti_base_metrics *call)
{
    ENTER(cuptiProfilerHostGetBaseMetrics, call, (unsigned)call->metric_type <= CUPTI_THROUGHPUT);
    host_touch(call->host);
    call->names = call->host->listed[call->metric_type];
    call->count = 0;
    for (size_t i = 0; i < metric_count; i++)
        if (offers(call->host, &metrics[i]) && (int)metrics[i].type == call->metric_type)
            call->names[call->count++] = metrics[i].name;
    return CUPTI_OK;
}

int cuptiProfilerHostGetSubMetrics(struct cupti_sub_metrics *call)
{
    const char *suffix;

    ENTER(cuptiProfilerHostGetSubMetrics, call, call->metric);
    host_touch(call->host);
    const struct metric *metric = metric_find(call->host->set.chip, call->metric, &suffix);
    REQUIRE(offers(call->host, metric), CUPTI_INVALID_METRIC_NAME);
    call->names = metric_suffixes(metric->type);
    call->count = 0;
    while (call->names[call->count] != NULL)
        call->count++;
    return CUPTI_OK;
}

static const char *hardware_unit(const struct metric *metric)
{
    static const char *const units[] = {"dramc", "dram",  "gr",   "lts",
                                        "nvlrx", "nvltx", "pcie", "sys"};

    for (size_t i = 0; i < ARRAY_LEN(units); i++)
        if (strncmp(metric->name, units[i], strlen(units[i])) == 0)
            return units[i];
    return strstr(metric->name, "tpc__") ? "tpc" : "sm";
}

static const char *counted_unit(const struct metric *metric)
{
    if (metric->type != CUPTI_COUNTER)
        return "percent";
    if (metric->formula == DURATION)
        return "nsecond";
    if (strstr(metric->name, "bytes") != NULL)
        return "byte";
    if (metric->formula == WARPS)
        return "warp";
    return strstr(metric->name, "inst_executed") ? "instruction" : "cycle";
}

int cuptiProfilerHostGetMetricProperties(struct cupti_metric_properties *call)
{
    const char *suffix;

    ENTER(cuptiProfilerHostGetMetricProperties, call, call->metric);
    host_touch(call->host);
    const struct metric *metric = metric_find(call->host->set.chip, call->metric, &suffix);
    REQUIRE(offers(call->host, metric), CUPTI_INVALID_METRIC_NAME);
    call->description = "a simulated metric that follows the load";
    call->hardware_unit = hardware_unit(metric);
    call->unit = strstr(suffix, ".pct") != NULL ? "percent" : counted_unit(metric);
    call->metric_type = (int)metric->type;
    return CUPTI_OK;
}

int cuptiProfilerHostConfigAddMetrics(struct cupti_add_metrics *call)
{
    ENTER(cuptiProfilerHostConfigAddMetrics, call, call->names && call->count > 0);
    host_touch(call->host);
    struct metric_set set = call->host->set;
    for (size_t i = 0; i < call->count; i++) {
        const char *suffix;
        const struct metric *metric = metric_parse(set.chip, call->names[i], &suffix);
        REQUIRE(offers(call->host, metric), CUPTI_UNKNOWN);
        bool of_nvlink = metric->quantity == Q_NVLINK_TX || metric->quantity == Q_NVLINK_RX;
        REQUIRE(call->host->nvlink || !of_nvlink, CUPTI_UNKNOWN);
        set.has[metric - metrics] = true;
    }
    call->host->set = set;
    return CUPTI_OK;
}

int cuptiProfilerHostGetConfigImageSize(struct cupti_config_size *call)
{
    ENTER(cuptiProfilerHostGetConfigImageSize, call, true);
    host_touch(call->host);
    call->config_size = sizeof(struct metric_set);
    return CUPTI_OK;
}

int cuptiProfilerHostGetConfigImage(struct cupti_config_image *call)
{
    ENTER(cuptiProfilerHostGetConfigImage, call,
          call->config && call->config_size >= sizeof(struct metric_set));
    host_touch(call->host);
    memcpy(call->config, &call->host->set, sizeof(struct metric_set));
    return CUPTI_OK;
}

int cuptiProfilerHostGetNumOfPasses(struct cupti_pass_count *call)
{
    struct metric_set set;

    ENTER(cuptiProfilerHostGetNumOfPasses, call,
          set_from_image(call->config, call->config_size, &set));
    call->passes = set_passes(&set);
    return CUPTI_OK;
}
