#include "analysis/kernels/table.h"

#include "analysis/kernels/names.h"

#include <string.h>

enum {
    /* A kernel this short is over before it has filled the GPU. */
    SHORT_BELOW_NS = 5000,
    MOST_NAME_BYTES = 1 << 23, /* further names stay mangled */
};

#define SURE_WITHIN 0.1

static const struct {
    const char *reason, *explanation;
} absences[] = {
    [ESTIMATE_NO_SAMPLES] = {"no_samples", "no usable sample was taken while it ran"},
    [ESTIMATE_NOT_RECORDED] = {"not_recorded", "that counter was not recorded"},
    [ESTIMATE_TOO_SHORT] = {"too_short", "it fills too little of any sample"},
    [ESTIMATE_INSEPARABLE] = {"inseparable", "it always shares its samples with the same kernels"},
    [ESTIMATE_UNEVEN] = {"uneven", "its samples are too few or differ too much"},
    [ESTIMATE_TOO_MANY] = {"too_many", "only the kernels with the most time are worked out"},
};

const char *estimate_reason(enum estimate_status status)
{
    return absences[status].reason;
}

const char *estimate_explanation(enum estimate_status status)
{
    return absences[status].explanation;
}

static void count_launches(struct kernel_table *table, const struct run_input *input)
{
    struct run_launch launch;

    for (input->restart(input->context); input->next_launch(input->context, &launch);) {
        struct kernel_row *row = &table->rows[launch.operation];
        int64_t length_ns = launch.end_ns - launch.start_ns;
        row->shortest_ns = row->calls++ == 0 ? length_ns : min_i64(row->shortest_ns, length_ns);
        row->longest_ns = max_i64(row->longest_ns, length_ns);
        row->graph_calls += launch.in_graph;
        row->total_ns += (double)length_ns;
        row->bytes += launch.bytes;
    }
}

static int more_time_first(const void *a, const void *b)
{
    const struct kernel_row *x = *(struct kernel_row *const *)a,
                            *y = *(struct kernel_row *const *)b;

    if (x->total_ns != y->total_ns)
        return x->total_ns > y->total_ns ? -1 : 1;
    return (x > y) - (x < y);
}

static void sort_rows(kernel_row_array *rows)
{
    qsort(rows->items, rows->count, sizeof(struct kernel_row *), more_time_first);
}

/* `side` moves each figure that is far from sure to the end of its range. */
static struct kernel_limit limit_at(const struct kernel_row *row, double side)
{
    double values[SIGNAL_COUNT];

    for (int signal = 0; signal < SIGNAL_COUNT; signal++) {
        double uncertainty = signal < AFTER_FITTED ? row->activity[signal].uncertainty : NAN;
        values[signal] = isnan(uncertainty) ? NAN : row->activity[signal].value;
        values[signal] += uncertainty > SURE_WITHIN ? side * uncertainty : 0;
    }
    return limit_of(values, 1);
}

static void judge(struct kernel_row *row, const struct run_input *input)
{
    row->limit = limit_at(row, 0);
    if (limit_at(row, -1).use != row->limit.use || limit_at(row, 1).use != row->limit.use)
        row->limit = (struct kernel_limit){USE_UNKNOWN, SIGNAL_COUNT};
    if (strncmp(row->full_name, "nccl", strlen("nccl")) == 0)
        row->limit = (struct kernel_limit){USE_COMMUNICATION, SIGNAL_COUNT};
    else if (row->total_ns < SHORT_BELOW_NS * (double)row->calls &&
             (row->limit.signal == SIGNAL_COUNT || row->limit.use == USE_PARALLELISM))
        row->limit = (struct kernel_limit){USE_SHORT, SIGNAL_COUNT};
    row->throughput =
        throughput_of(input, number_format_of(row->full_name), row->activity[SIGNAL_TENSOR].value,
                      row->sm_clock_hz, row->activity[SIGNAL_DRAM].value);

    /* Times the peak, a point of noise would be 10 TFLOP/s of a kernel with no tensor work. */
    const struct estimate *tensor = &row->activity[SIGNAL_TENSOR];
    if (row->throughput.flops_per_s > 0 && tensor->value <= tensor->uncertainty) {
        row->throughput.flops_per_s = NAN;
        row->throughput.why_no_flops = "its tensor activity cannot be told from none";
    }
}

void kernel_table_read(struct kernel_table *table, const struct run_input *input,
                       struct arena *arena)
{
    *table = (struct kernel_table){
        .rows = arena_alloc(arena, input->operation_count, sizeof(*table->rows))};
    table->kernels.items = arena_alloc(arena, input->operation_count, sizeof(struct kernel_row *));
    table->copies.items = arena_alloc(arena, input->operation_count, sizeof(struct kernel_row *));
    count_launches(table, input);
    for (size_t i = 0, name_bytes = 0; i < input->operation_count; i++) {
        struct kernel_row *row = &table->rows[i];
        row->is_copy = input->operations[i].is_copy;
        row->traced_name = input->operations[i].name;
        row->full_name = name_bytes < MOST_NAME_BYTES ? name_demangled(row->traced_name, arena)
                                                      : row->traced_name;
        name_bytes += strlen(row->full_name);
        row->name = name_shortened(row->traced_name, row->full_name, arena);
        kernel_row_array *rows = row->is_copy ? &table->copies : &table->kernels;
        if (row->calls > 0)
            rows->items[rows->count++] = row;
    }
    sort_rows(&table->kernels);
    sort_rows(&table->copies);
    if (table->kernels.count > 0)
        kernel_table_fit(table, input);
    FOR_EACH(row, table->kernels) {
        judge(*row, input);
        table->calls += (*row)->calls;
        table->graph_calls += (*row)->graph_calls;
        table->total_ns += (*row)->total_ns;
    }
}
