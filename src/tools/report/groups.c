#include "tools/report/groups.h"

#include "base/text.h"

enum {
    MOST_LEVELS = 8
};

void range_path(struct buffer *to, const struct capture_trace *trace, uint32_t name)
{
    uint32_t chain[MOST_LEVELS];
    size_t count = 0;

    for (; name != 0 && count < MOST_LEVELS; name = trace->names[name].parent)
        chain[count++] = name;
    buffer_clear(to);
    buffer_add(to, name != 0 ? ".../" : "");
    while (count-- > 0)
        buffer_printf(to, "%.200s%s", trace->names[chain[count]].text, count > 0 ? "/" : "");
    text_make_printable(to->data);
}

static void add_work(struct work_group *group, const struct capture_event *event)
{
    group->kernels += event->kind == EVENT_KERNEL;
    group->gpu_ns += (double)(event->end_ns - event->start_ns);
}

/* A graph's nodes come one after another, so the last one found is tried first. */
static void add_to_graph(struct work_groups *groups, const struct capture_event *event,
                         size_t *last)
{
    for (size_t i = 0; i < groups->graphs.count; i++) {
        struct work_group *graph = &groups->graphs.items[(*last + i) % groups->graphs.count];
        if (graph->graph == event->graph && graph->process == event->process) {
            *last = (size_t)(graph - groups->graphs.items);
            add_work(graph, event);
            return;
        }
    }
    if (groups->graphs.count < MOST_GROUPS) {
        struct work_group *graph = ARRAY_ADD(&groups->arena, &groups->graphs);
        *graph = (struct work_group){.process = event->process, .graph = event->graph};
        add_work(graph, event);
    }
}

static int more_work_first(const void *a, const void *b)
{
    const struct work_group *x = a, *y = b;

    if (x->gpu_ns != y->gpu_ns)
        return x->gpu_ns > y->gpu_ns ? -1 : 1;
    return (x->host_ns < y->host_ns) - (x->host_ns > y->host_ns);
}

/* Sorts the groups, and keeps those that have anything. */
static work_group_array keep(struct work_group *all, size_t count, size_t most, struct arena *arena)
{
    work_group_array kept = {0};

    if (count > 0)
        qsort(all, count, sizeof(*all), more_work_first);
    for (size_t i = 0; i < count && kept.count < most; i++) {
        if (all[i].calls > 0 || all[i].kernels > 0 || all[i].gpu_ns > 0)
            *ARRAY_ADD(arena, &kept) = all[i];
    }
    return kept;
}

/* Until they are named, ranges have their name's number in `graph`. */
static void keep_ranges(struct work_groups *groups, const struct capture_trace *trace,
                        struct work_group *ranges)
{
    struct buffer path = {0};

    for (size_t name = trace->name_count - 1; name > 0; name--) {
        ranges[trace->names[name].parent].gpu_ns += ranges[name].gpu_ns;
        ranges[trace->names[name].parent].kernels += ranges[name].kernels;
        ranges[name].graph = (uint32_t)name;
    }
    groups->ranges = keep(ranges + 1, trace->name_count - 1, MOST_GROUPS, &groups->arena);
    FOR_EACH(range, groups->ranges) {
        range_path(&path, trace, range->graph);
        range->name = arena_text(&groups->arena, path.data);
        range->graph = 0;
    }
    buffer_free(&path);
}

void groups_read(struct work_groups *groups, struct run_source *source, struct reason *damage)
{
    const struct capture_trace *trace = capture_trace(source->reader);
    struct work_group *ranges = xcalloc(trace->name_count, sizeof(*ranges));
    struct work_group *processes = xcalloc(trace->process_count + 1, sizeof(*processes));
    struct event_reader *events = events_open(source->reader, source->gpu);
    size_t last_graph = 0;
    struct reason why;

    *groups = (struct work_groups){0};
    for (struct capture_event event; events_next(events, &event, &why);) {
        if (event.kind == EVENT_RANGE) {
            ranges[event.name].calls++;
            ranges[event.name].host_ns += (double)(event.end_ns - event.start_ns);
            groups->range_count++;
            continue;
        }
        groups->launch_count++;
        run_source_add(source, &event);
        add_work(&ranges[event.range], &event);
        add_work(&processes[event.process], &event);
        processes[event.process].process = event.process;
        if (event.graph != 0)
            add_to_graph(groups, &event, &last_graph);
    }
    if (why.status != STATUS_OK)
        *damage = why;
    events_close(events);
    keep_ranges(groups, trace, ranges);
    groups->graphs = keep(groups->graphs.items, groups->graphs.count, MOST_GROUPS, &groups->arena);
    groups->processes = keep(processes, trace->process_count, SIZE_MAX, &groups->arena);
    free(ranges);
    free(processes);
}
