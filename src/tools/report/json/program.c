/* What was traced: kernels, copies, ranges, graphs and processes; and what is missing. */
#include "tools/report/json/parts.h"

#include "analysis/signals.h"

static json_t *row_json(const struct kernel_row *row)
{
    return json_pack("{ss sI so so so}", "name", row->name, "calls", (json_int_t)row->calls,
                     "seconds", seconds_json(row->total_ns), "shortest_seconds",
                     seconds_json((double)row->shortest_ns), "longest_seconds",
                     seconds_json((double)row->longest_ns));
}

static json_t *kernel_json(const struct kernel_row *row, double all_ns)
{
    json_t *kernel = row_json(row);

    json_object_update_new(kernel,
                           json_pack("{ss ss so sI ss sb}", "full_name", row->full_name, "mangled",
                                     row->traced_name, "share", number_json(row->total_ns / all_ns),
                                     "graph_calls", (json_int_t)row->graph_calls, "limit",
                                     use_name(row->limit.use), "format_is_assumed",
                                     row->throughput.format == FORMAT_UNKNOWN));
    for (int signal = FIRST_FITTED; signal < AFTER_FITTED; signal++) {
        const struct estimate *estimate = &row->activity[signal];
        json_object_set_new(kernel, signal_name((enum signal)signal),
                            json_pack("{so so ss?}", "value", number_json(estimate->value),
                                      "uncertainty", number_json(estimate->uncertainty), "reason",
                                      estimate_reason(estimate->status)));
    }
    json_object_update_new(kernel, throughput_json(&row->throughput));
    return kernel;
}

static json_t *process_json(const struct capture_process *process)
{
    return json_pack("{sI so ss}", "pid", (json_int_t)process->pid, "rank",
                     process->rank < 0 ? json_null() : json_integer(process->rank), "name",
                     process->name);
}

static void add_group(json_t *list, json_t *object, const struct work_group *group)
{
    json_object_update_new(object, json_pack("{sI so}", "kernels", (json_int_t)group->kernels,
                                             "gpu_seconds", seconds_json(group->gpu_ns)));
    json_array_append_new(list, object);
}

static json_t *groups_json(const struct work_groups *groups, const struct capture_trace *trace)
{
    json_t *ranges = json_array(), *graphs = json_array(), *processes = json_array();

    FOR_EACH(range, groups->ranges)
        add_group(ranges,
                  json_pack("{ss sI so}", "name", range->name, "calls", (json_int_t)range->calls,
                            "host_seconds", seconds_json(range->host_ns)),
                  range);
    FOR_EACH(graph, groups->graphs)
        add_group(graphs,
                  json_pack("{sI sI}", "graph", (json_int_t)graph->graph, "pid",
                            (json_int_t)trace->processes[graph->process].pid),
                  graph);
    FOR_EACH(process, groups->processes)
        add_group(processes, process_json(&trace->processes[process->process]), process);
    return json_pack("{so so so}", "ranges", ranges, "graphs", graphs, "processes", processes);
}

/* A real would lose the last digits of a count. */
static json_t *exact_value_json(double value)
{
    return value == floor(value) && fabs(value) < 0x1p62 ? json_integer((json_int_t)value)
                                                         : number_json(value);
}

static json_t *exact_json(const struct summary *summary, const struct capture_trace *trace)
{
    json_t *results = json_array();

    FOR_EACH(result, summary->exact) {
        const struct capture_exact *exact = result->row;
        json_array_append_new(
            results,
            json_pack("{ss ss ss sI sI sI ss ss so}", "kind", event_kind_name(exact->kind), "name",
                      result->name, "mangled", trace->names[exact->name].text, "pid",
                      (json_int_t)trace->processes[exact->process].pid, "call",
                      (json_int_t)exact->call, "passes", (json_int_t)exact->passes, "metric",
                      trace->names[exact->metric].text, "unit", trace->names[exact->unit].text,
                      "value", exact_value_json(exact->value)));
    }
    return results;
}

json_t *program_json(const struct summary *summary)
{
    const struct capture_trace *trace = capture_trace(summary->source.reader);
    const struct kernel_table *table = &summary->analysis->table;
    json_t *kernels = json_array(), *copies = json_array(), *others = json_array(),
           *notes = json_array();

    FOR_EACH(row, table->kernels)
        json_array_append_new(kernels, kernel_json(*row, table->total_ns));
    FOR_EACH(row, table->copies) {
        json_t *copy = row_json(*row);
        json_object_set_new(copy, "bytes", number_json((*row)->bytes));
        json_array_append_new(copies, copy);
    }
    for (size_t i = 0; i < trace->process_count; i++) {
        if (trace->processes[i].gpu == summary->position)
            json_array_append_new(others, process_json(&trace->processes[i]));
    }
    FOR_EACH(note, summary->notes)
        json_array_append_new(notes,
                              json_pack("{ss so ss}", "topic", note->topic, "at_seconds",
                                        seconds_json((double)note->at_ns), "text", note->text));

    json_t *program = json_pack("{so so}", "kernels", kernels, "copies", copies);
    json_object_update_new(program, groups_json(&summary->groups, trace));
    json_object_update_new(program, json_pack("{so so so}", "other_processes", others, "exact",
                                              exact_json(summary, trace), "notes", notes));
    return program;
}
