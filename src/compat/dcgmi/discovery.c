/* dcgmi discovery. */
#include "codec/json_text.h"
#include "compat/dcgmi/discovery_info.h"
#include "compat/dcgmi/entities.h"
#include "compat/dcgmi/layout.h"
#include "compat/dcgmi/readings.h"
#include "compat/dcgmi/remote.h"

enum {
    MIG_MODE = 67
};

static const json_t *nvml_of(const json_t *gpu)
{
    return json_object_get(json_object_get(gpu, "sources"), "nvml");
}

static bool is_active(const json_t *gpu)
{
    const json_t *why = json_object_get(nvml_of(gpu), "reason");

    return member_text(gpu, "uuid")[0] != '\0' && !member_is(why, "status", "gpu_lost") &&
           !member_is(why, "status", "no_driver");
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

static void add_gpu(struct report_node *report, const json_t *gpu)
{
    const char *suffix = is_active(gpu) ? "" : " (last known)";
    char id[24];

    snprintf(id, sizeof(id), "%" JSON_INTEGER_FORMAT, member_number(gpu, "gpu"));
    struct report_node *row = node_add(report, id, NULL);
    struct report_node *cell = node_add(row, "Device Information", NULL);
    node_add(row, "GPU ID", id);
    if (!is_active(gpu))
        add_line(cell, "Status", member_text(json_object_get(nvml_of(gpu), "reason"), "status"),
                 "");
    add_line(cell, "Name", member_text(gpu, "name"), suffix);
    add_line(cell, "PCI Bus ID", member_text(gpu, "bus_id"), suffix);
    add_line(cell, "Device UUID", member_text(gpu, "uuid"), "");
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

static int list_devices(const json_t *status, bool all)
{
    struct report_node *report = report_new();
    const json_t *gpu;
    size_t i, count = 0;

    explain("no GPU", json_object_get(status, "driver"));
    json_array_foreach(json_object_get(status, "gpus"), i, gpu) {
        explain_gpu(gpu);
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

static void add_instances(struct report_node *report, const json_t *gpu)
{
    int id = (int)member_number(gpu, "gpu");
    const json_t *instance;
    char key[32], value[160];
    size_t i;

    snprintf(key, sizeof(key), "GPU %d", id);
    snprintf(value, sizeof(value), "GPU %s (EntityID: %d)", member_text(gpu, "uuid"), id);
    struct report_node *node = node_add(report, key, value);
    json_array_foreach(json_object_get(gpu, "instances"), i, instance) {
        snprintf(key, sizeof(key), "I %d/%d", id, (int)member_number(instance, "instance"));
        snprintf(value, sizeof(value), "GPU Instance (EntityID: %d)",
                 (int)member_number(instance, "entity"));
        node_add(node, key, value);
    }
}

/* Reading a field makes the engine read the layout too. */
static int print_hierarchy(struct invocation *run, const json_t *status)
{
    json_t *gpus = json_array(), *ids = json_pack("[i]", MIG_MODE), *read = NULL;
    const json_t *gpu;
    size_t i;
    int outcome = group_gpus(run, GROUP_ALL_GPUS, status, gpus);

    if (outcome == OUTCOME_OK && json_array_size(gpus) > 0)
        outcome = readings_once(run, gpus, ids, &read);
    if (outcome == OUTCOME_OK) {
        struct report_node *report = report_new();
        report_title(report, "Instance Hierarchy");
        json_array_foreach(json_object_get(read, "gpus"), i, gpu) {
            if (json_array_size(json_object_get(gpu, "instances")) > 0)
                add_instances(report, gpu);
        }
        report_print_tree(report, 20, 70, false);
    }
    json_decref(gpus);
    json_decref(ids);
    json_decref(read);
    return outcome;
}

static int run_discovery(struct invocation *run)
{
    json_t *status = NULL;
    int outcome = OUTCOME_OK;

    if (option_given(run, "cpuid"))
        return fail_with(OUTCOME_NOT_SUPPORTED, "Only GPUs are served, not CPUs");
    if (option_given(run, "info"))
        outcome = info_check_letters(option_text(run, "info"));
    if (outcome == OUTCOME_OK)
        outcome = reach_engine(run, FALLBACK_PRIVATE);
    if (outcome == OUTCOME_OK)
        outcome = ask_status(run, &status);
    if (outcome != OUTCOME_OK)
        return outcome;
    if (option_given(run, "list"))
        outcome = list_devices(status, option_given(run, "all"));
    else
        outcome =
            option_given(run, "info") ? info_print(run, status) : print_hierarchy(run, status);
    json_decref(status);
    return outcome;
}

const struct verb discovery_verb = {
    "discovery",
    "List and describe the GPUs",
    "dcgmi discovery -i apt --gpuid 0",
    run_discovery,
    {{'l', "list", NULL, true, "List the GPUs."},
     {'i', "info", "LETTERS", true, "Describe them: a identity, p power, t temperature limits."},
     {'c', "compute-hierarchy", NULL, true, "List the MIG instances."},
     {'a', "all", NULL, false, "With -l: lost GPUs too."},
     {0, "gpuid", "ID", false, "With -i: one GPU (default: all)."},
     {'g', "group", "ID", false, "With -i: the GPUs of a group."},
     {0, "cpuid", "ID", false, "Not supported."},
     {'v', "verbose", NULL, false, "With -i: a table for each GPU."}},
};
