#include "compat/wire/commands/job_stats.h"

#include "compat/wire/commands/incidents.h"
#include "model/documents/job_figures.h"

#include <math.h>
#include <string.h>

/* DCGM's blanks of each type come in this order. -1 if there is a figure. */
static int blank_offset(const doc_usages *usages, enum measure_row row)
{
    enum status status = usages->count > 0 ? job_measure_status(usages, row) : STATUS_ERROR;

    if (status == STATUS_OK)
        return -1;
    return status == STATUS_UNSUPPORTED     ? DCGM_INT32_NOT_SUPPORTED - DCGM_INT32_BLANK
           : status == STATUS_NO_PERMISSION ? DCGM_INT32_NOT_PERMISSIONED - DCGM_INT32_BLANK
                                            : 0;
}

static int64_t total(const doc_usages *usages, enum measure_row row, double scale, int64_t blank)
{
    int offset = blank_offset(usages, row);

    if (offset >= 0)
        return blank + offset;
    return min_i64(llround(job_figure(usages, row, FIGURE_MAIN, COMBINE_SUM) * scale), blank - 1);
}

static int64_t microseconds_held_back(const doc_usages *usages, enum measure_row row)
{
    int offset = blank_offset(usages, row);
    double seconds = 0;

    FOR_EACH(usage, *usages)
        seconds += usage->measures[row] != NULL ? usage->measures[row]->throttling.seconds : 0;
    return offset >= 0 ? DCGM_INT64_BLANK + offset : llround(seconds * 1e6);
}

/* Several GPUs have a mean, but their extremes were not reached together. */
static dcgmStatSummaryFp64_t spread(const doc_usages *usages, enum measure_row row,
                                    enum combination combination)
{
    int offset = blank_offset(usages, row);
    double blank = DCGM_FP64_BLANK + (offset > 0 ? offset : 0);
    bool has_extremes = offset < 0 && usages->count == 1;

    return (dcgmStatSummaryFp64_t){
        has_extremes ? job_figure(usages, row, FIGURE_MIN, combination) : blank,
        has_extremes ? job_figure(usages, row, FIGURE_MAX, combination) : blank,
        offset < 0 ? job_figure(usages, row, FIGURE_MAIN, combination) : blank};
}

static int64_t whole(double value, int64_t blank)
{
    return value >= DCGM_FP64_BLANK ? blank + llround(value - DCGM_FP64_BLANK) : llround(value);
}

static dcgmStatSummaryInt64_t rate_spread(const doc_usages *usages, enum measure_row row)
{
    dcgmStatSummaryFp64_t real = spread(usages, row, COMBINE_SUM);

    return (dcgmStatSummaryInt64_t){whole(real.minValue, DCGM_INT64_BLANK),
                                    whole(real.maxValue, DCGM_INT64_BLANK),
                                    whole(real.average, DCGM_INT64_BLANK)};
}

static dcgmStatSummaryInt32_t level_spread(const doc_usages *usages, enum measure_row row)
{
    dcgmStatSummaryFp64_t real = spread(usages, row, COMBINE_MEAN);

    return (dcgmStatSummaryInt32_t){(int32_t)whole(real.minValue, DCGM_INT32_BLANK),
                                    (int32_t)whole(real.maxValue, DCGM_INT32_BLANK),
                                    (int32_t)whole(real.average, DCGM_INT32_BLANK)};
}

static int64_t time_us(const struct doc_job *report, double since_start)
{
    return llround((report->started + since_start) * 1e6);
}

/* Only the driver's accounting mode knows a process's own utilisation. */
static dcgmProcessUtilInfo_t process_info(int64_t pid)
{
    return (dcgmProcessUtilInfo_t){(uint32_t)pid, DCGM_FP64_BLANK, DCGM_FP64_BLANK};
}

static void add_processes(const struct doc_usage *usage, dcgmGpuUsageInfo_t *out)
{
    FOR_EACH(process, job_processes(usage)->list) {
        int32_t at = 0;
        while (at < out->numComputePids && out->computePidInfo[at].pid != process->pid)
            at++;
        if (at == out->numComputePids && at < DCGM_MAX_PID_INFO_NUM)
            out->computePidInfo[out->numComputePids++] = process_info(process->pid);
    }
}

/* The count is that of the array's entries, so it can be no blank. */
static void add_xids(const struct doc_job *report, const struct doc_usage *usage, double from,
                     double to, int32_t *count, int64_t times_us[DCGM_MAX_XID_INFO])
{
    if (usage->measures[ROW_XIDS] == NULL)
        return;
    FOR_EACH(xid, usage->measures[ROW_XIDS]->xids.list) {
        if (*count < DCGM_MAX_XID_INFO && xid->at >= from && xid->at <= to)
            times_us[(*count)++] = time_us(report, xid->at);
    }
}

static void add_health(const struct doc_usage *usage, dcgmGpuUsageInfo_t *out)
{
    const struct doc_job_health *health = usage->health;
    dcgmHealthWatchResults_t result =
        incident_result(health != NULL ? health->level : HEALTH_UNKNOWN);

    if (result > out->overallHealth)
        out->overallHealth = result;
    for (size_t i = 0; health != NULL && i < health->incidents.count &&
                       out->incidentCount < ARRAY_LEN(out->systems);
         i++) {
        enum health_system system = 0;
        while (system < SYSTEM_ALL &&
               strcmp(health->incidents.items[i].system, health_system_name(system)) != 0)
            system++;
        out->systems[out->incidentCount].system = incident_system_bit(system);
        out->systems[out->incidentCount++].health =
            incident_result(health->incidents.items[i].level);
    }
}

static dcgmGpuUsageInfo_t sum_up(const struct doc_job *report, const doc_usages *usages,
                                 uint32_t id)
{
    int memory_blank = blank_offset(usages, ROW_MEMORY_USED);
    dcgmGpuUsageInfo_t out = {
        .gpuId = id,
        .energyConsumed = total(usages, ROW_ENERGY, 1000, DCGM_INT64_BLANK),
        .powerUsage = spread(usages, ROW_POWER, COMBINE_SUM),
        .pcieRxBandwidth = rate_spread(usages, ROW_PCIE_RX),
        .pcieTxBandwidth = rate_spread(usages, ROW_PCIE_TX),
        .pcieReplays = total(usages, ROW_PCIE_REPLAYS, 1, DCGM_INT64_BLANK),
        .startTime = time_us(report, 0),
        .endTime = time_us(report, report->seconds),
        .smUtilization = level_spread(usages, ROW_GPU_UTILIZATION),
        .memoryUtilization = level_spread(usages, ROW_MEMORY_UTILIZATION),
        .eccSingleBit = (uint32_t)total(usages, ROW_ECC_SINGLE_BIT, 1, DCGM_INT32_BLANK),
        .eccDoubleBit = (uint32_t)total(usages, ROW_ECC_DOUBLE_BIT, 1, DCGM_INT32_BLANK),
        .memoryClock = level_spread(usages, ROW_MEMORY_CLOCK),
        .smClock = level_spread(usages, ROW_SM_CLOCK),
        .maxGpuMemoryUsed = memory_blank >= 0 ? DCGM_INT64_BLANK + memory_blank
                                              : llround(job_figure(usages, ROW_MEMORY_USED,
                                                                   FIGURE_MAX, COMBINE_MAX)),
        .powerViolationTime = microseconds_held_back(usages, ROW_THROTTLED_POWER),
        .thermalViolationTime = microseconds_held_back(usages, ROW_THROTTLED_THERMAL),
        .reliabilityViolationTime = microseconds_held_back(usages, ROW_THROTTLED_RELIABILITY),
        .boardLimitViolationTime = microseconds_held_back(usages, ROW_THROTTLED_BOARD_LIMIT),
        .lowUtilizationTime = microseconds_held_back(usages, ROW_THROTTLED_LOW_UTILIZATION),
        .syncBoostTime = microseconds_held_back(usages, ROW_THROTTLED_SYNC_BOOST)};

    FOR_EACH(usage, *usages) {
        add_processes(usage, &out);
        add_xids(report, usage, -INFINITY, INFINITY, &out.numXidCriticalErrors,
                 out.xidCriticalErrorsTs);
        add_health(usage, &out);
    }
    return out;
}

static uint32_t gpu_id(const struct doc_usage *usage)
{
    return usage->gpu.known ? (uint32_t)usage->gpu.value : DCGM_INT32_BLANK;
}

void job_stats_write(const struct doc_job *report, struct arena *arena, dcgmJobInfo_v3 *out)
{
    doc_usages all = job_distinct_usages(report, arena);

    out->numGpus = 0;
    FOR_EACH(usage, all) {
        if (out->numGpus < DCGM_MAX_NUM_DEVICES)
            out->gpus[out->numGpus++] =
                sum_up(report, &(doc_usages){usage, .count = 1}, gpu_id(usage));
    }
    /* It stands for those that the driver has not listed, of which nothing is known. */
    if (report->gpus_complete == GPUS_INCOMPLETE)
        *ARRAY_ADD(arena, &all) = (struct doc_usage){0};
    out->summary = sum_up(report, &all, DCGM_INT32_BLANK);
}

/* The job's figures are not those of the process's own span, so they stay blank. */
static dcgmPidSingleInfo_t blank_process(uint32_t gpu, uint32_t pid)
{
    const dcgmStatSummaryInt64_t no_rate = {DCGM_INT64_BLANK, DCGM_INT64_BLANK, DCGM_INT64_BLANK};
    const dcgmStatSummaryInt32_t no_level = {DCGM_INT32_BLANK, DCGM_INT32_BLANK, DCGM_INT32_BLANK};

    return (dcgmPidSingleInfo_t){.gpuId = gpu,
                                 .energyConsumed = DCGM_INT64_BLANK,
                                 .pcieRxBandwidth = no_rate,
                                 .pcieTxBandwidth = no_rate,
                                 .pcieReplays = DCGM_INT64_BLANK,
                                 .startTime = INT64_MAX,
                                 .endTime = 1,
                                 .processUtilization = process_info(pid),
                                 .smUtilization = no_level,
                                 .memoryUtilization = no_level,
                                 .eccSingleBit = DCGM_INT32_BLANK,
                                 .eccDoubleBit = DCGM_INT32_BLANK,
                                 .memoryClock = no_level,
                                 .smClock = no_level,
                                 .maxGpuMemoryUsed = DCGM_INT64_BLANK,
                                 .powerViolationTime = DCGM_INT64_BLANK,
                                 .thermalViolationTime = DCGM_INT64_BLANK,
                                 .reliabilityViolationTime = DCGM_INT64_BLANK,
                                 .boardLimitViolationTime = DCGM_INT64_BLANK,
                                 .lowUtilizationTime = DCGM_INT64_BLANK,
                                 .syncBoostTime = DCGM_INT64_BLANK};
}

static void add_others(const struct doc_usage *usage, const struct doc_job_process *own,
                       dcgmPidSingleInfo_t *out)
{
    FOR_EACH(other, job_processes(usage)->list) {
        int32_t at = 0;
        while (at < out->numOtherComputePids && out->otherComputePids[at] != other->pid)
            at++;
        if (other != own && other->first_seen <= own->last_seen &&
            other->last_seen >= own->first_seen && at == out->numOtherComputePids &&
            at < DCGM_MAX_PID_INFO_NUM)
            out->otherComputePids[out->numOtherComputePids++] = (uint32_t)other->pid;
    }
}

/* An end of 0 says that it still runs. */
static void add_run(const struct doc_job *report, const struct doc_usage *usage,
                    const struct doc_job_process *process, dcgmPidSingleInfo_t *out)
{
    double slack = 1.5 * (double)report->interval_ms / 1000;
    bool runs = !report->stopped.known && process->last_seen + slack >= report->seconds;
    struct optional_integer peak = process->peak_memory_bytes;
    dcgmGpuUsageInfo_t health = {.overallHealth = out->overallHealth};

    out->startTime = min_i64(out->startTime, time_us(report, process->first_seen));
    out->endTime =
        runs || out->endTime == 0 ? 0 : max_i64(out->endTime, time_us(report, process->last_seen));
    if (peak.known &&
        (out->maxGpuMemoryUsed == DCGM_INT64_BLANK || peak.value > out->maxGpuMemoryUsed))
        out->maxGpuMemoryUsed = peak.value;
    add_others(usage, process, out);
    add_xids(report, usage, process->first_seen, process->last_seen + slack,
             &out->numXidCriticalErrors, out->xidCriticalErrorsTs);
    add_health(usage, &health);
    out->overallHealth = health.overallHealth;
    for (uint32_t i = 0; i < health.incidentCount && out->incidentCount < ARRAY_LEN(out->systems);
         i++) {
        out->systems[out->incidentCount].system = health.systems[i].system;
        out->systems[out->incidentCount++].health = health.systems[i].health;
    }
}

bool process_stats_write(const struct doc_job *report, uint32_t gpus, struct arena *arena,
                         dcgmPidInfo_v2 *out)
{
    const doc_usages all = job_distinct_usages(report, arena);
    dcgmPidSingleInfo_t summary = blank_process(DCGM_INT32_BLANK, out->pid);

    out->numGpus = 0;
    FOR_EACH(usage, all) {
        const struct doc_job_process *process = job_find_process(usage, out->pid);
        uint32_t id = gpu_id(usage);
        if (process == NULL || id >= DCGM_MAX_NUM_DEVICES || (gpus >> id & 1) == 0 ||
            out->numGpus == DCGM_MAX_NUM_DEVICES)
            continue;
        out->gpus[out->numGpus] = blank_process(id, out->pid);
        add_run(report, usage, process, &out->gpus[out->numGpus++]);
        add_run(report, usage, process, &summary);
    }
    if (out->numGpus > 0)
        out->summary = summary;
    return out->numGpus > 0;
}
