/* The tables of kernels, of ranges and of exact results. */
#include "tools/report/text/parts.h"

#include <inttypes.h>

enum {
    KERNEL_WIDTH = 47,
    RANGE_WIDTH = 47,
    METRIC_WIDTH = 72,
    MOST_LISTED = 4,
};

static const enum signal shown[] = {SIGNAL_SM, SIGNAL_TENSOR, SIGNAL_DRAM};

/* `reasons` gathers a bit for each status of an absent figure. */
static void print_kernel(const struct kernel_row *row, double all_ns, unsigned *reasons, FILE *to)
{
    static const char *const shorter[KERNEL_USES] = {
        [USE_ARITHMETIC] = "FP pipe", [USE_PARALLELISM] = "few SMs", [USE_COMMUNICATION] = "NCCL"};
    const char *limit = shorter[row->limit.use];

    print_name(to, row->name, KERNEL_WIDTH);
    fprintf(to, " %7" PRId64 " %8s %5s", row->calls, duration_figure(row->total_ns).text,
            row->total_ns >= 0.9995 * all_ns
                ? "100%"
                : amount_figure(row->total_ns / all_ns, UNIT_RATIO).text);
    for (size_t i = 0; i < ARRAY_LEN(shown); i++) {
        const struct estimate *estimate = &row->activity[shown[i]];
        if (estimate->status == ESTIMATE_KNOWN)
            fprintf(to, " %3.0f\u00b1%-2.0f", 100 * estimate->value,
                    fmax(ceil(100 * estimate->uncertainty), 1));
        else
            fputs("   -   ", to);
        *reasons |= 1u << estimate->status;
    }
    fprintf(to, " %s\n", limit != NULL ? limit : use_name(row->limit.use));
}

void print_kernels(const struct summary *summary, size_t top, FILE *to)
{
    const struct kernel_table *table = &summary->analysis->table;
    struct buffer list = {0};
    double rest_ns = table->total_ns;
    int64_t rest_calls = table->calls;
    unsigned reasons = 0;

    if (table->kernels.count == 0)
        return;
    fprintf(to, "\n%-*s   Calls     Time Share   SM %% Tens %% DRAM %% Limit\n", KERNEL_WIDTH,
            "Kernel");
    for (size_t i = 0; i < table->kernels.count && i < top; i++) {
        print_kernel(table->kernels.items[i], table->total_ns, &reasons, to);
        rest_ns -= table->kernels.items[i]->total_ns;
        rest_calls -= table->kernels.items[i]->calls;
    }
    if (table->kernels.count > top) {
        buffer_printf(&list, "%zu more", table->kernels.count - top);
        fprintf(to, "%-*s %7" PRId64 " %8s %5s\n", KERNEL_WIDTH, list.data, rest_calls,
                duration_figure(rest_ns).text,
                amount_figure(rest_ns / table->total_ns, UNIT_RATIO).text);
        buffer_clear(&list);
    }
    for (enum estimate_status status = 0; status <= ESTIMATE_TOO_MANY; status++) {
        if (status != ESTIMATE_KNOWN && (reasons & 1u << status))
            list_add(&list, ", or ", "%s", estimate_explanation(status));
    }
    list_print(&list, "- means", to);
}

static void print_ranges(const work_group_array *ranges, size_t top, FILE *to)
{
    if (ranges->count > 0)
        fprintf(to, "\n%-*s   Calls GPU time   Kernels  Host time\n", RANGE_WIDTH, "NVTX range");
    for (size_t i = 0; i < ranges->count && i < top; i++) {
        const struct work_group *range = &ranges->items[i];
        print_name(to, range->name, RANGE_WIDTH);
        fprintf(to, " %7" PRId64 " %8s %9" PRId64 " %10s\n", range->calls,
                duration_figure(range->gpu_ns).text, range->kernels,
                duration_figure(range->host_ns).text);
    }
}

static void add_process(struct buffer *list, const struct capture_process *process, size_t before)
{
    if (before < MOST_LISTED)
        list_add(list, ", ", "%s (pid %" PRId64 ")",
                 process->name[0] != '\0' ? process->name : "unnamed", process->pid);
    else if (before == MOST_LISTED)
        buffer_add(list, " and more");
}

void print_groups(const struct summary *summary, size_t top, FILE *to)
{
    const struct capture_trace *trace = capture_trace(summary->source.reader);
    const struct kernel_table *table = &summary->analysis->table;
    const struct work_groups *groups = &summary->groups;
    struct buffer list = {0};

    for (size_t i = 0; i < table->copies.count && i < top; i++) {
        const struct kernel_row *copy = table->copies.items[i];
        list_add(&list, "; ", "%s: %s in %s", copy->name, amount_figure(copy->bytes, "B").text,
                 duration_figure(copy->total_ns).text);
    }
    list_print(&list, "Copies", to);
    if (groups->graphs.count > 0)
        fprintf(to, "Graphs    %" PRId64 " of %" PRId64 " kernels ran in %zu CUDA graph%s\n",
                table->graph_calls, table->calls, groups->graphs.count,
                groups->graphs.count > 1 ? "s" : "");
    for (size_t i = 0; i < groups->processes.count && groups->processes.count > 1; i++) {
        add_process(&list, &trace->processes[groups->processes.items[i].process], i);
        if (i < MOST_LISTED)
            buffer_printf(&list, " %s", duration_figure(groups->processes.items[i].gpu_ns).text);
    }
    list_print(&list, "Processes", to);
    for (size_t i = 0, listed = 0; i < trace->process_count; i++) {
        if (trace->processes[i].gpu == summary->position)
            add_process(&list, &trace->processes[i], listed++);
    }
    list_print(&list, "Others", to);
    print_ranges(&groups->ranges, top, to);
}

void print_exact(const struct summary *summary, size_t most_calls, FILE *to)
{
    const struct capture_name *names = capture_trace(summary->source.reader)->names;
    const struct capture_exact *last = NULL;
    size_t calls = 0;

    FOR_EACH(result, summary->exact) {
        const struct capture_exact *exact = result->row;
        bool is_new = last == NULL || last->call != exact->call ||
                      last->process != exact->process || last->name != exact->name;
        last = exact;
        calls += is_new;
        if (calls > most_calls)
            continue;
        if (is_new)
            fprintf(to, "\nExact     %s %" PRId64 ": %s, in %" PRId64 " pass%s\n",
                    event_kind_name(exact->kind), exact->call, result->name, exact->passes,
                    exact->passes == 1 ? "" : "es");
        fprintf(to, "  %-*s ", METRIC_WIDTH, names[exact->metric].text);
        if (isnan(exact->value))
            fputs("undefined\n", to);
        else
            fprintf(to, "%.*g %s\n", exact->value == floor(exact->value) ? 16 : 6, exact->value,
                    names[exact->unit].text);
    }
    if (calls > most_calls)
        fprintf(to, "%zu more were measured. `warpgauge report` prints them all.\n",
                calls - most_calls);
}
