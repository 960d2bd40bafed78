/* dcgmi modules. The engine has none, so this says which of their jobs it does. */
#include "compat/dcgmi/layout.h"
#include "compat/dcgmi/profiling.h"
#include "compat/dcgmi/readings.h"
#include "compat/dcgmi/remote.h"

#include <string.h>

/* By id. The state of Profiling is measured. */
static const struct module {
    const char *name, *state;
} modules[] = {
    {"Core", "Loaded"},          {"NvSwitch", "Not loaded"}, {"VGPU", "Not loaded"},
    {"Introspection", "Loaded"}, {"Health", "Loaded"},       {"Policy", "Loaded"},
    {"Config", "Loaded"},        {"Diag", "Loaded"},         {"Profiling", NULL},
    {"SysMon", "Not loaded"},    {"MnDiag", "Not loaded"},
};

static bool any_is(const doc_fields *verdicts, enum status status)
{
    FOR_EACH(verdict, *verdicts) {
        if (verdict->status == status)
            return true;
    }
    return false;
}

static const char *profiling_state(const doc_fields *verdicts)
{
    if (any_is(verdicts, STATUS_OK))
        return "Loaded";
    if (any_is(verdicts, STATUS_PAUSED) || any_is(verdicts, STATUS_RELEASED))
        return "Paused";
    return any_is(verdicts, STATUS_PENDING) ? "Not loaded" : "Failed to load";
}

static void print_modules(const char *profiling, bool as_json)
{
    static const struct column columns[] = {{"Module ID", 11}, {"Name", 20}, {"State", 50}};
    struct report_node *report = report_new();

    report_title(report, "List Modules");
    report_title(report, "Status: Success");
    for (size_t id = 0; id < ARRAY_LEN(modules); id++) {
        struct report_node *row = node_add(report, modules[id].name, NULL);
        node_add_number(row, "Module ID", (int64_t)id);
        node_add(row, "Name", modules[id].name);
        node_add(row, "State", modules[id].state != NULL ? modules[id].state : profiling);
    }
    report_print_columns(report, columns, ARRAY_LEN(columns), as_json);
}

static int list_modules(struct invocation *run)
{
    const struct doc_status *status;
    entity_refs gpus = {0};
    doc_fields verdicts = {0};
    int outcome = reach_engine(run, FALLBACK_PRIVATE);

    if (outcome != OUTCOME_OK || (outcome = read_status(run, &status)) != OUTCOME_OK)
        return outcome;
    explain("no GPU", status->driver.reason);
    FOR_EACH(gpu, status->gpus)
        *ARRAY_ADD(&run->arena, &gpus) = (struct entity_ref){ENTITY_GPU, doc_gpu_id(gpu)};
    outcome = profiling_probe(run, &gpus, &verdicts);
    if (outcome == OUTCOME_OK)
        print_modules(profiling_state(&verdicts), option_given(run, "json"));
    return outcome;
}

static int refuse_denylist(const char *name, bool as_json)
{
    size_t id = 0;
    int64_t number = -1;

    parse_integer(name, 0, INT32_MAX, &number);
    while (id < ARRAY_LEN(modules) && (int64_t)id != number &&
           strcasecmp(name, modules[id].name) != 0)
        id++;
    if (id == ARRAY_LEN(modules))
        return fail_usage("There is no module \"%s\"", name);
    struct report_node *report = report_new();
    report_title(report, "Denylist Module");
    report_title(report, "Status: Failure");
    report_title(report, "warpgauge has no modules to switch off.");
    node_add(report, "Return", outcome_text(OUTCOME_NOT_SUPPORTED));
    report_print_tree(report, 30, 50, as_json);
    remark("to free the hardware counters, use dcgmi profile --pause");
    return OUTCOME_NOT_SUPPORTED;
}

static int run_modules(struct invocation *run)
{
    if (option_given(run, "list"))
        return list_modules(run);
    return refuse_denylist(option_text(run, "denylist"), option_given(run, "json"));
}

const struct verb modules_verb = {
    "modules",
    "Say which of DCGM's modules are served",
    "dcgmi modules -l",
    run_modules,
    {{'l', "list", NULL, true, "List the modules and their states."},
     {0, "denylist", "MODULE", true, "Not supported."},
     {'j', "json", NULL, false, "Print JSON."}},
};
