/* dcgmi discovery. */
#include "compat/dcgmi/discovery_info.h"
#include "compat/dcgmi/layout.h"
#include "compat/dcgmi/readings.h"
#include "compat/dcgmi/remote.h"

/* NULL while the GPU is being read. */
static const struct doc_reason *obstacle_of(const struct doc_gpu *gpu)
{
    const struct doc_source *nvml = gpu->sources.of[SOURCE_NVML];

    return nvml != NULL ? nvml->reason : NULL;
}

static bool is_active(const struct doc_gpu *gpu)
{
    const struct doc_reason *why = obstacle_of(gpu);

    return gpu->card.uuid[0] != '\0' &&
           (why == NULL || (why->status != STATUS_GPU_LOST && why->status != STATUS_NO_DRIVER));
}

static void add_line(struct report_node *cell, const char *label, const char *text,
                     const char *suffix)
{
    char line[256];

    snprintf(line, sizeof(line), "%s: %s%s", label, text[0] != '\0' ? text : "N/A", suffix);
    if (cell->value == NULL)
        cell->value = arena_text(cell->arena, line);
    else
        node_continue(cell, line);
}

static void add_gpu(struct report_node *report, const struct doc_gpu *gpu)
{
    const char *suffix = is_active(gpu) ? "" : " (last known)";
    const char *id = arena_printf(report->arena, "%u", doc_gpu_id(gpu));
    const struct doc_reason *why = obstacle_of(gpu);
    struct report_node *row = node_add(report, id, NULL);
    struct report_node *cell = node_add(row, "Device Information", NULL);

    node_add(row, "GPU ID", id);
    if (!is_active(gpu))
        add_line(cell, "Status", why != NULL ? status_name(why->status) : "", "");
    add_line(cell, "Name", gpu->card.name, suffix);
    add_line(cell, "PCI Bus ID", gpu->card.bus_id, suffix);
    add_line(cell, "Device UUID", gpu->card.uuid, "");
}

/* Scripts expect these tables, though only GPUs are served. */
static void print_other_devices(void)
{
    puts("0 NvSwitches found.");
    report_print_ruled(report_new(), (struct column[]){{"Switch ID", 11}}, 1);
    puts("0 ConnectX found.");
    report_print_ruled(report_new(), (struct column[]){{"ConnectX", 10}}, 1);
    puts("0 CPUs found.");
    report_print_ruled(report_new(), (struct column[]){{"CPU ID", 8}, {"Device Information", 70}},
                       2);
}

static int list_devices(const struct doc_status *status, bool all)
{
    struct report_node *report = report_new();
    size_t count = 0;

    explain("no GPU", status->driver.reason);
    FOR_EACH(gpu, status->gpus) {
        explain_gpu(doc_gpu_id(gpu), obstacle_of(gpu));
        if (all || is_active(gpu)) {
            add_gpu(report, gpu);
            count++;
        }
    }
    printf("%zu GPU%s found (%s).\n", count, count == 1 ? "" : "s", all ? "All" : "Active");
    report_print_ruled(report, (struct column[]){{"GPU ID", 8}, {"Device Information", 70}}, 2);
    print_other_devices();
    return OUTCOME_OK;
}

static void add_instances(struct report_node *report, const struct doc_gpu *gpu)
{
    struct arena *arena = report->arena;
    unsigned id = doc_gpu_id(gpu);
    struct report_node *top =
        node_add(report, arena_printf(arena, "GPU %u", id),
                 arena_printf(arena, "GPU %s (EntityID: %u)", gpu->card.uuid, id));

    FOR_EACH(instance, gpu->instances) {
        struct report_node *node =
            node_add(top, arena_printf(arena, "I %u/%u", id, instance->instance),
                     arena_printf(arena, "GPU Instance (EntityID: %u)", instance->entity));
        FOR_EACH(part, instance->compute_instances)
            node_add(node, arena_printf(arena, "CI %u/%u/%u", id, instance->instance, part->number),
                     arena_printf(arena, "Compute Instance (EntityID: %u)", part->entity));
    }
}

static int print_hierarchy(struct invocation *run, const struct doc_status *status)
{
    int outcome = read_layout(run, &status);

    if (outcome != OUTCOME_OK)
        return outcome;
    struct report_node *report = report_new();
    report_title(report, "Instance Hierarchy");
    FOR_EACH(gpu, status->gpus) {
        if (gpu->instances.count > 0)
            add_instances(report, gpu);
    }
    report_print_ruled_tree(report, 20, 70);
    return OUTCOME_OK;
}

static int run_discovery(struct invocation *run)
{
    const struct doc_status *status;
    int outcome = OUTCOME_OK;

    if (option_given(run, "cpuid"))
        return fail_with(OUTCOME_NOT_SUPPORTED, "Only GPUs are served, not CPUs");
    if (option_given(run, "info"))
        outcome = info_check_letters(option_text(run, "info"));
    if (outcome == OUTCOME_OK)
        outcome = reach_engine(run, FALLBACK_PRIVATE);
    if (outcome != OUTCOME_OK)
        return outcome;
    if (option_given(run, "info"))
        return info_print(run);
    if ((outcome = read_status(run, &status)) != OUTCOME_OK)
        return outcome;
    return option_given(run, "list") ? list_devices(status, option_given(run, "all"))
                                     : print_hierarchy(run, status);
}

const struct verb discovery_verb = {
    "discovery",
    "List and describe the GPUs",
    "dcgmi discovery -i apt --gpuid 0",
    run_discovery,
    {{'l', "list", NULL, true, "List the GPUs."},
     {'i', "info", "LETTERS", true, "Describe them: a identity, p power, t temperature limits."},
     {'c', "compute-hierarchy", NULL, true, "List the MIG instances and their compute instances."},
     {'a', "all", NULL, false, "With -l: lost GPUs too."},
     {0, "gpuid", "ID", false, "With -i: one GPU (default: all)."},
     {'g', "group", "ID", false, "With -i: the GPUs of a group."},
     {0, "cpuid", "ID", false, "Not supported."},
     {'v', "verbose", NULL, false, "With -i: a table for each GPU."}},
};
