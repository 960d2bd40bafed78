#include "compat/dcgmi/stats_tables.h"

#include "codec/json_text.h"
#include "compat/dcgmi/entities.h"
#include "compat/dcgmi/layout.h"
#include "compat/dcgmi/stats_values.h"

static const struct fixed layout = {36, 41};

/* Scripts depend on these, uneven as they are. */
#define RULE_END "+-----------------------------------------"
#define EXECUTION_RULE "|-----  Execution Stats  ------------" RULE_END "|"
#define PERFORMANCE_RULE "+-----  Performance Stats  ----------" RULE_END "+"
#define EVENT_RULE "+-----  Event Stats  ----------------" RULE_END "+"
#define SLOWDOWN_RULE "+-----  Slowdown Stats  -------------" RULE_END "+"
#define PROCESS_RULE "+--  Compute Process Utilization  ---" RULE_END "+"
#define HEALTH_RULE "+-----  Overall Health  -------------" RULE_END "+"

static void print_text(const char *key, const char *text)
{
    fixed_row(layout, key, "%s", text);
}

static void print_number(const char *key, const json_t *gpus, struct quantity quantity)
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
static void print_heading(const json_t *gpu)
{
    char title[128] = "Summary";

    if (json_is_integer(json_object_get(gpu, "gpu")))
        snprintf(title, sizeof(title), "GPU ID: %" JSON_INTEGER_FORMAT, member_number(gpu, "gpu"));
    else if (gpu != NULL)
        snprintf(title, sizeof(title), "GPU ID: %s", member_text(gpu, "uuid"));
    fixed_border(layout, '-');
    fixed_title(layout, title);
    fixed_rule(layout, '=');
    puts(EXECUTION_RULE);
}

static void print_execution(const json_t *report, const json_t *gpus)
{
    double started = member_real(report, "started"), seconds = member_real(report, "seconds");

    print_text("Start Time", stats_time(started).text);
    print_text("End Time", stats_time(started + seconds).text);
    fixed_row(layout, "Total Execution Time (sec)", "%.2f", seconds);
    print_text("No. of Processes", stats_process_count(gpus).text);
    print_gap("Time With No Engine (sec)", member_real(report, "no_engine_seconds"));
}

static void print_performance(const json_t *gpus, bool per_gpu)
{
    static const struct {
        const char *key, *measure;
        double scale;
    } spreads[] = {{"SM Clock (MHz)", "sm_clock_mhz", 1},
                   {"Memory Clock (MHz)", "memory_clock_mhz", 1},
                   {"SM Utilization (%)", "gpu_utilization_percent", 1},
                   {"Memory Utilization (%)", "memory_utilization_percent", 1},
                   {"PCIe Rx Bandwidth (megabytes)", "pcie_rx_bytes_per_second", 1e-6},
                   {"PCIe Tx Bandwidth (megabytes)", "pcie_tx_bytes_per_second", 1e-6}};

    puts(PERFORMANCE_RULE);
    print_number("Energy Consumed (Joules)", gpus,
                 (struct quantity){"energy", "joules", COMBINE_SUM, AS_WHOLE, 1});
    print_text("Power Usage (Watts)", stats_spread(gpus, "power_watts", AS_REAL, 1).text);
    print_number("Max GPU Memory Used (bytes)", gpus,
                 (struct quantity){"memory_used_bytes", "max", COMBINE_MAX, AS_WHOLE, 1});
    if (!per_gpu)
        print_text("Clocks and PCIe Performance", "Available per GPU in verbose mode");
    for (size_t i = 0; per_gpu && i < ARRAY_LEN(spreads); i++)
        print_text(spreads[i].key,
                   stats_spread(gpus, spreads[i].measure, AS_WHOLE, spreads[i].scale).text);
}

/* With no GPU, the Xids are only counted. */
static void print_events(const json_t *report, const json_t *gpus, const json_t *gpu)
{
    static const char *const counts[][2] = {{"Single Bit ECC Errors", "ecc_single_bit"},
                                            {"Double Bit ECC Errors", "ecc_double_bit"},
                                            {"PCIe Replay Warnings", "pcie_replays"},
                                            {"Critical XID Errors", "xids"}};
    const json_t *xids = stats_list(gpu, "xids");

    puts(EVENT_RULE);
    for (size_t i = 0; i < ARRAY_LEN(counts); i++)
        print_number(counts[i][0], gpus,
                     (struct quantity){counts[i][1], "count", COMBINE_SUM, AS_WHOLE, 1});
    print_gap("     Xids Not Watched (sec)",
              stats_longest_gap(report, gpus, "xids", "unwatched_seconds"));
    for (size_t i = 0; i < json_array_size(xids); i++) {
        long at = (long)member_real(json_array_get(xids, i), "at");
        fixed_row(layout, "XID (Hr:Min:Sec since start)", "%02ld:%02ld:%02ld", at / 3600,
                  at / 60 % 60, at % 60);
    }
}

static void print_slowdown(const json_t *gpus)
{
    static const char *const causes[][2] = {
        {"Due to - Power (%)", "throttled_power"},
        {"       - Thermal (%)", "throttled_thermal"},
        {"       - Reliability (%)", "throttled_reliability"},
        {"       - Board Limit (%)", "throttled_board_limit"},
        {"       - Low Utilization (%)", "throttled_low_utilization"},
        {"       - Sync Boost (%)", "throttled_sync_boost"}};

    puts(SLOWDOWN_RULE);
    for (size_t i = 0; i < ARRAY_LEN(causes); i++)
        print_number(causes[i][0], gpus,
                     (struct quantity){causes[i][1], "share", COMBINE_MEAN, AS_REAL, 100});
}

/* Only the driver's accounting mode knows a process's own utilisation. */
static void print_process(const json_t *process)
{
    fixed_row(layout, "PID", "%" JSON_INTEGER_FORMAT, member_number(process, "pid"));
    print_text("    Avg SM Utilization (%)", "N/A");
    print_text("    Avg Memory Utilization (%)", "N/A");
}

static void print_health(const json_t *report, const json_t *gpus, const json_t *gpu)
{
    static const char *const systems[][2] = {
        {"PCIE", "     PCIe Health"},       {"NVLINK", "     NVLink Health"},
        {"MEM", "     Mem Health"},         {"INFOROM", "     Inforom Health"},
        {"THERMAL", "     Thermal Health"}, {"POWER", "     Power Health"},
        {"DRIVER", "     Driver Health"}};
    const json_t *incidents = json_object_get(json_object_get(gpu, "health"), "incidents");

    puts(HEALTH_RULE);
    print_text("Overall Health", stats_health(gpus));
    print_gap("     Not Judged (sec)",
              stats_longest_gap(report, gpus, "health", "unknown_seconds"));
    for (size_t i = 0; i < json_array_size(incidents); i++) {
        const json_t *incident = json_array_get(incidents, i);
        const char *key = "     GPU Health";
        for (size_t j = 0; j < ARRAY_LEN(systems); j++)
            key = member_is(incident, "system", systems[j][0]) ? systems[j][1] : key;
        print_text(key, member_is(incident, "level", "failed") ? "Failure" : "Warning");
    }
}

static void end_table(void)
{
    fixed_rule(layout, '-');
    putchar('\n');
}

/* With no GPU, the summary of them all. */
static void print_table(const json_t *report, json_t *gpu)
{
    json_t *gpus = gpu != NULL ? json_pack("[O]", gpu) : json_copy(json_object_get(report, "gpus"));
    const json_t *processes = stats_list(gpu, "processes");

    /* It stands for those that the driver has not listed, of which nothing is known. */
    if (gpu == NULL && json_is_false(json_object_get(report, "gpus_complete")))
        json_array_append_new(gpus, json_object());
    print_heading(gpu);
    print_execution(report, gpus);
    print_performance(gpus, gpu != NULL);
    print_events(report, gpus, gpu);
    print_slowdown(gpus);
    if (json_array_size(processes) > 0)
        puts(PROCESS_RULE);
    for (size_t i = 0; i < json_array_size(processes); i++)
        print_process(json_array_get(processes, i));
    print_health(report, gpus, gpu);
    end_table();
    json_decref(gpus);
}

void stats_print_job(const json_t *report, bool per_gpu)
{
    const json_t *gpus = json_object_get(report, "gpus");

    if (!per_gpu || json_array_size(gpus) == 0)
        print_table(report, NULL);
    for (size_t i = 0; per_gpu && i < json_array_size(gpus); i++)
        print_table(report, json_array_get(gpus, i));
}

static size_t count_overlapping(const json_t *processes, const json_t *own)
{
    size_t count = 0;

    for (size_t i = 0; i < json_array_size(processes); i++) {
        const json_t *other = json_array_get(processes, i);
        count += other != own &&
                 member_real(other, "first_seen") <= member_real(own, "last_seen") &&
                 member_real(other, "last_seen") >= member_real(own, "first_seen");
    }
    return count;
}

static void print_process_table(const json_t *report, const json_t *gpu, const json_t *process)
{
    double started = member_real(report, "started");
    double first = member_real(process, "first_seen"), last = member_real(process, "last_seen");
    const json_t *memory = json_object_get(process, "peak_memory_bytes");
    const char *memory_key = "Max GPU Memory Used (bytes)    *";

    print_heading(gpu);
    print_text("Start Time                     *", stats_time(started + first).text);
    print_text("End Time                       *", stats_time(started + last).text);
    fixed_row(layout, "Total Execution Time (sec)     *", "%.2f", last - first);
    fixed_row(layout, "No. of Conflicting Processes   *", "%zu",
              count_overlapping(stats_list(gpu, "processes"), process));
    puts(PERFORMANCE_RULE);
    print_text("Energy Consumed (Joules)", "N/A");
    if (json_is_integer(memory))
        fixed_row(layout, memory_key, "%" JSON_INTEGER_FORMAT, json_integer_value(memory));
    else
        print_text(memory_key, "N/A");
    puts(PROCESS_RULE);
    print_process(process);
    end_table();
}

void stats_print_process(const json_t *report, json_int_t pid)
{
    const json_t *gpus = json_object_get(report, "gpus"), *gpu;
    size_t i, count = 0;

    json_array_foreach(gpus, i, gpu)
        count += item_with(stats_list(gpu, "processes"), "pid", pid) != NULL;
    printf("Successfully retrieved process info for PID: %" JSON_INTEGER_FORMAT
           ". Process ran on %zu GPUs.\n",
           pid, count);
    json_array_foreach(gpus, i, gpu) {
        const json_t *process = item_with(stats_list(gpu, "processes"), "pid", pid);
        if (process != NULL)
            print_process_table(report, gpu, process);
    }
}
