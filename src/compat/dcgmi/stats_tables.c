#include "compat/dcgmi/stats_tables.h"

#include "compat/dcgmi/layout.h"
#include "compat/dcgmi/stats_values.h"

#include <inttypes.h>
#include <string.h>

static const struct fixed layout = {36, 41};

/* Scripts depend on these, uneven as they are. */
#define RULE_END "+-----------------------------------------"
#define EXECUTION_RULE "|-----  Execution Stats  ------------" RULE_END "|"
#define PERFORMANCE_RULE "+-----  Performance Stats  ----------" RULE_END "+"
#define EVENT_RULE "+-----  Event Stats  ----------------" RULE_END "+"
#define SLOWDOWN_RULE "+-----  Slowdown Stats  -------------" RULE_END "+"
#define PROCESS_RULE "+--  Compute Process Utilization  ---" RULE_END "+"
#define HEALTH_RULE "+-----  Overall Health  -------------" RULE_END "+"

struct labelled_row {
    const char *key;
    enum measure_row row;
};

static void print_text(const char *key, const char *text)
{
    fixed_row(layout, key, "%s", text);
}

static void print_number(const char *key, const doc_usages *gpus, struct quantity quantity)
{
    print_text(key, stats_number(gpus, quantity).text);
}

/* DCGM has no such row, so it is left out when it would show 0.0. */
static void print_gap(const char *key, double seconds)
{
    if (seconds >= 0.05)
        fixed_row(layout, key, "%.1f", seconds);
}

/* With no GPU, that of the summary. */
static void print_heading(const struct doc_usage *gpu)
{
    char title[128] = "Summary";

    if (gpu != NULL && gpu->kind != ENTITY_GPU && gpu->kind < ENTITY_KIND_COUNT &&
        gpu->entity.known)
        snprintf(title, sizeof(title), "%s ID: %" PRId64 " (%s on GPU %" PRId64 ")",
                 entity_kind_row(gpu->kind)->label, gpu->entity.value, gpu->name, gpu->gpu.value);
    else if (gpu != NULL && gpu->gpu.known)
        snprintf(title, sizeof(title), "GPU ID: %" PRId64, gpu->gpu.value);
    else if (gpu != NULL)
        snprintf(title, sizeof(title), "GPU ID: %s", gpu->uuid);
    fixed_border(layout, '-');
    fixed_title(layout, title);
    fixed_rule(layout, '=');
    puts(EXECUTION_RULE);
}

static void print_execution(const struct doc_job *report, const doc_usages *gpus)
{
    print_text("Start Time", stats_time(report->started).text);
    print_text("End Time", stats_time(report->started + report->seconds).text);
    fixed_row(layout, "Total Execution Time (sec)", "%.2f", report->seconds);
    print_text("No. of Processes", stats_process_count(gpus).text);
    print_gap("Time With No Engine (sec)", report->no_engine_seconds.value);
}

static void print_performance(const doc_usages *gpus, bool per_gpu)
{
    static const struct {
        const char *key;
        enum measure_row row;
        double scale;
    } spreads[] = {{"SM Clock (MHz)", ROW_SM_CLOCK, 1},
                   {"Memory Clock (MHz)", ROW_MEMORY_CLOCK, 1},
                   {"SM Utilization (%)", ROW_GPU_UTILIZATION, 1},
                   {"Memory Utilization (%)", ROW_MEMORY_UTILIZATION, 1},
                   {"PCIe Rx Bandwidth (megabytes)", ROW_PCIE_RX, 1e-6},
                   {"PCIe Tx Bandwidth (megabytes)", ROW_PCIE_TX, 1e-6}};

    puts(PERFORMANCE_RULE);
    print_number("Energy Consumed (Joules)", gpus,
                 (struct quantity){ROW_ENERGY, FIGURE_MAIN, COMBINE_SUM, AS_WHOLE, 1});
    print_text("Power Usage (Watts)", stats_spread(gpus, ROW_POWER, AS_REAL, 1).text);
    print_number("Max GPU Memory Used (bytes)", gpus,
                 (struct quantity){ROW_MEMORY_USED, FIGURE_MAX, COMBINE_MAX, AS_WHOLE, 1});
    if (!per_gpu)
        print_text("Clocks and PCIe Performance", "Available per GPU in verbose mode");
    for (size_t i = 0; per_gpu && i < ARRAY_LEN(spreads); i++)
        print_text(spreads[i].key,
                   stats_spread(gpus, spreads[i].row, AS_WHOLE, spreads[i].scale).text);
}

/* With no GPU, the Xids are only counted. */
static void print_events(const struct doc_job *report, const doc_usages *gpus,
                         const struct doc_usage *gpu)
{
    static const struct labelled_row counts[] = {{"Single Bit ECC Errors", ROW_ECC_SINGLE_BIT},
                                                 {"Double Bit ECC Errors", ROW_ECC_DOUBLE_BIT},
                                                 {"PCIe Replay Warnings", ROW_PCIE_REPLAYS},
                                                 {"Critical XID Errors", ROW_XIDS}};
    const struct doc_measure *xids = gpu != NULL ? gpu->measures[ROW_XIDS] : NULL;

    puts(EVENT_RULE);
    for (size_t i = 0; i < ARRAY_LEN(counts); i++)
        print_number(counts[i].key, gpus,
                     (struct quantity){counts[i].row, FIGURE_MAIN, COMBINE_SUM, AS_WHOLE, 1});
    print_gap("     Xids Not Watched (sec)", stats_xids_unwatched(gpus, report->seconds));
    for (size_t i = 0; xids != NULL && i < xids->xids.list.count; i++) {
        long at = (long)xids->xids.list.items[i].at;
        fixed_row(layout, "XID (Hr:Min:Sec since start)", "%02ld:%02ld:%02ld", at / 3600,
                  at / 60 % 60, at % 60);
    }
}

static void print_slowdown(const doc_usages *gpus)
{
    static const struct labelled_row causes[] = {
        {"Due to - Power (%)", ROW_THROTTLED_POWER},
        {"       - Thermal (%)", ROW_THROTTLED_THERMAL},
        {"       - Reliability (%)", ROW_THROTTLED_RELIABILITY},
        {"       - Board Limit (%)", ROW_THROTTLED_BOARD_LIMIT},
        {"       - Low Utilization (%)", ROW_THROTTLED_LOW_UTILIZATION},
        {"       - Sync Boost (%)", ROW_THROTTLED_SYNC_BOOST}};

    puts(SLOWDOWN_RULE);
    for (size_t i = 0; i < ARRAY_LEN(causes); i++)
        print_number(causes[i].key, gpus,
                     (struct quantity){causes[i].row, FIGURE_MAIN, COMBINE_MEAN, AS_REAL, 100});
}

/* Only the driver's accounting mode knows a process's own utilisation. */
static void print_process(const struct doc_job_process *process)
{
    fixed_row(layout, "PID", "%" PRId64, process->pid);
    print_text("    Avg SM Utilization (%)", "N/A");
    print_text("    Avg Memory Utilization (%)", "N/A");
}

static void print_health(const struct doc_job *report, const doc_usages *gpus,
                         const struct doc_usage *gpu)
{
    static const char *const systems[][2] = {
        {"PCIE", "     PCIe Health"},       {"NVLINK", "     NVLink Health"},
        {"MEM", "     Mem Health"},         {"INFOROM", "     Inforom Health"},
        {"THERMAL", "     Thermal Health"}, {"POWER", "     Power Health"},
        {"DRIVER", "     Driver Health"}};
    const struct doc_job_health *health = gpu != NULL ? gpu->health : NULL;

    puts(HEALTH_RULE);
    print_text("Overall Health", stats_health(gpus));
    print_gap("     Not Judged (sec)", stats_not_judged(gpus, report->seconds));
    for (size_t i = 0; health != NULL && i < health->incidents.count; i++) {
        const struct doc_job_incident *incident = &health->incidents.items[i];
        const char *key = "     GPU Health";
        for (size_t j = 0; j < ARRAY_LEN(systems); j++)
            key = strcmp(incident->system, systems[j][0]) == 0 ? systems[j][1] : key;
        print_text(key, incident->level == HEALTH_FAILED ? "Failure" : "Warning");
    }
}

static void end_table(void)
{
    fixed_rule(layout, '-');
    putchar('\n');
}

/* With no GPU, the summary of them all. */
static void print_table(const struct doc_job *report, const doc_usages *gpus,
                        const struct doc_usage *gpu)
{
    const struct doc_job_processes *processes = job_processes(gpu);

    print_heading(gpu);
    print_execution(report, gpus);
    print_performance(gpus, gpu != NULL);
    print_events(report, gpus, gpu);
    print_slowdown(gpus);
    if (processes->list.count > 0)
        puts(PROCESS_RULE);
    FOR_EACH(process, processes->list)
        print_process(process);
    print_health(report, gpus, gpu);
    end_table();
}

static void print_summary(const struct doc_job *report)
{
    struct arena arena = {0};
    doc_usages all = job_distinct_usages(report, &arena);

    /* It stands for those that the driver has not listed, of which nothing is known. */
    if (report->gpus_complete == GPUS_INCOMPLETE)
        *ARRAY_ADD(&arena, &all) = (struct doc_usage){0};
    print_table(report, &all, NULL);
    arena_free(&arena);
}

/* DCGM has none, so they follow the tables that scripts read. */
static void print_findings(const doc_usages *usages, bool are_instances)
{
    FOR_EACH(usage, *usages) {
        FOR_EACH(entry, usage->findings) {
            printf("Finding on GPU %lld", (long long)usage->gpu.value);
            if (are_instances)
                printf(", %s instance %s", usage->name, usage->uuid);
            printf(", for %.0f s: %s %s\n", entry->finding.seconds, entry->finding.text,
                   entry->finding.evidence);
        }
    }
}

static void print_members(const struct doc_job *report)
{
    FOR_EACH(gpu, report->gpus)
        print_table(report, &(doc_usages){gpu, .count = 1}, gpu);
    FOR_EACH(instance, report->instances) {
        if (instance->in_group)
            print_table(report, &(doc_usages){instance, .count = 1}, instance);
    }
}

void stats_print_job(const struct doc_job *report, bool per_member)
{
    if (!per_member || report->gpus.count + report->instances.count == 0)
        print_summary(report);
    else
        print_members(report);
    print_findings(&report->gpus, false);
    print_findings(&report->instances, true);
}

static size_t count_overlapping(const struct doc_usage *gpu, const struct doc_job_process *own)
{
    size_t count = 0;

    FOR_EACH(other, job_processes(gpu)->list)
        count += other != own && other->first_seen <= own->last_seen &&
                 other->last_seen >= own->first_seen;
    return count;
}

static void print_process_table(double started, const struct doc_usage *gpu,
                                const struct doc_job_process *process)
{
    double first = process->first_seen, last = process->last_seen;
    const char *memory_key = "Max GPU Memory Used (bytes)    *";

    print_heading(gpu);
    print_text("Start Time                     *", stats_time(started + first).text);
    print_text("End Time                       *", stats_time(started + last).text);
    fixed_row(layout, "Total Execution Time (sec)     *", "%.2f", last - first);
    fixed_row(layout, "No. of Conflicting Processes   *", "%zu", count_overlapping(gpu, process));
    puts(PERFORMANCE_RULE);
    print_text("Energy Consumed (Joules)", "N/A");
    if (process->peak_memory_bytes.known)
        fixed_row(layout, memory_key, "%" PRId64, process->peak_memory_bytes.value);
    else
        print_text(memory_key, "N/A");
    puts(PROCESS_RULE);
    print_process(process);
    end_table();
}

void stats_print_process(const struct doc_job *report, int64_t pid)
{
    struct arena arena = {0};
    const doc_usages all = job_distinct_usages(report, &arena);
    size_t count = 0;

    FOR_EACH(gpu, all)
        count += job_find_process(gpu, pid) != NULL;
    printf("Successfully retrieved process info for PID: %" PRId64 ". Process ran on %zu GPUs.\n",
           pid, count);
    FOR_EACH(gpu, all) {
        const struct doc_job_process *process = job_find_process(gpu, pid);
        if (process != NULL)
            print_process_table(report->started, gpu, process);
    }
    arena_free(&arena);
}
