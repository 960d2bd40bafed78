/* dcgmi config --get. lacking.c refuses the other actions. */
#include "compat/dcgmi/layout.h"
#include "compat/dcgmi/readings.h"
#include "compat/dcgmi/remote.h"
#include "compat/dcgmi/selection.h"

static const struct gpu_setting {
    const char *name;
    unsigned field; /* 0 if warpgauge does not read it */
    const char *no_target;
    const char *words[3]; /* for the values from 0 up */
} settings[] = {
    {"Compute Mode", 65, "Not Specified", {"Unrestricted", "Prohibited", "E. Process"}},
    {"ECC Mode", 300, "Not Specified", {"Disabled", "Enabled"}},
    {"Sync Boost", 0, "Not Specified", {NULL}},
    {"Memory Application Clock", 111, "Not Specified", {NULL}},
    {"SM Application Clock", 110, "Not Specified", {NULL}},
    {"Power Limit", 160, "Not Specified", {NULL}},
    {"Power Profile", 0, "Not Configured", {NULL}},
};

static struct shown show_setting(const struct gpu_setting *setting, const struct doc_status *status,
                                 const entity_refs *gpus)
{
    int64_t value;

    if (setting->field == 0)
        return (struct shown){"Not Supported"};
    struct shown shown = show_common(status, gpus, setting->field);
    if (parse_integer(shown.text, 0, ARRAY_LEN(setting->words) - 1, &value) &&
        setting->words[value] != NULL)
        TEXT_COPY(shown.text, setting->words[value]);
    return shown;
}

static void print_settings(const struct invocation *run, const char *title, const char *subtitle,
                           const struct doc_status *status, const entity_refs *gpus)
{
    static const struct column columns[] = {{"Field", 30}, {"Target", 30}, {"Current", 30}};
    struct report_node *report = report_new();

    report_title(report, "%s", title);
    report_title(report, "%s", subtitle);
    for (size_t i = 0; i < ARRAY_LEN(settings); i++) {
        struct report_node *row = node_add(report, settings[i].name, NULL);
        node_add(row, "Field", settings[i].name);
        node_add(row, "Target", settings[i].no_target);
        node_add(row, "Current", show_setting(&settings[i], status, gpus).text);
    }
    report_print_columns(report, columns, ARRAY_LEN(columns), option_given(run, "json"));
}

static void print_tables(struct invocation *run, const char *group_name,
                         const struct doc_status *status, const entity_refs *gpus)
{
    if (!option_given(run, "verbose")) {
        print_settings(run, group_name, arena_printf(&run->arena, "Group of %zu GPUs", gpus->count),
                       status, gpus);
        print_difference_footnote(option_given(run, "json"));
        return;
    }
    FOR_EACH(gpu, *gpus) {
        const struct doc_gpu *found = doc_find_gpu(status, gpu->id);
        print_settings(run, arena_printf(&run->arena, "GPU ID: %u", gpu->id),
                       found != NULL ? found->card.name : "", status,
                       &(entity_refs){.items = gpu, .count = 1});
    }
}

static int run_config(struct invocation *run)
{
    const struct doc_status *status;
    const char *group_name;
    entity_refs gpus;
    integer_array ids = {0};
    bool any_unread = false;
    int outcome = reach_engine(run, FALLBACK_PRIVATE);

    for (size_t i = 0; i < ARRAY_LEN(settings); i++) {
        if (settings[i].field != 0)
            *ARRAY_ADD(&run->arena, &ids) = settings[i].field;
    }
    if (outcome == OUTCOME_OK)
        outcome = option_group_gpus(run, "group", &gpus, &group_name);
    if (outcome != OUTCOME_OK ||
        (outcome = readings_settled(run, &gpus, &ids, &status)) != OUTCOME_OK)
        return outcome;
    print_tables(run, group_name, status, &gpus);
    FOR_EACH(gpu, gpus)
        any_unread |= explain_unread(status, gpu->id);
    if (!any_unread)
        return OUTCOME_OK;
    puts("Unable to get some of the configuration, because a GPU could not be read.");
    return OUTCOME_GENERIC;
}

const struct verb config_verb = {
    "config",
    "Show the GPUs' settings",
    "dcgmi config --get -v",
    run_config,
    {{0, "get", NULL, true, "Show the compute mode, ECC mode, clocks and power limit."},
     {0, "set", NULL, true, "Not supported: warpgauge never changes a GPU."},
     {0, "enforce", NULL, true, "Not supported either."},
     {'g', "group", "ID", false, "The group (default: all GPUs)."},
     {'v', "verbose", NULL, false, "Show each GPU."},
     {'j', "json", NULL, false, "Print JSON."}},
};
