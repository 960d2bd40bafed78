/* dcgmi profile. */
#include "compat/dcgmi/layout.h"
#include "compat/dcgmi/profiling.h"
#include "compat/dcgmi/remote.h"
#include "compat/dcgmi/selection.h"
#include "model/fields/field.h"
#include "sources/nvidia/sampler/metric_groups.h"
#include "sources/nvidia/sampler/recipes.h"

static const char *const group_names[METRIC_GROUP_COUNT] = {"A.0", "B.0", "C.0"};

static void print_fields(unsigned families, enum source source, bool as_json)
{
    static const struct column columns[] = {
        {"Group.Subgroup", 16}, {"Field ID", 10}, {"Field Tag", 54}};
    struct report_node *report = report_new();

    for (size_t group = 0; group < ARRAY_LEN(group_names); group++) {
        for (size_t i = 0, position = 0; i < field_count(); i++) {
            const struct field *field = field_at(i);
            char key[48];
            if (!metric_group_offers((unsigned)group, field, families, source))
                continue;
            snprintf(key, sizeof(key), "%zu_%zu", group, position++);
            struct report_node *row = node_add(report, key, NULL);
            node_add(row, "Group.Subgroup", group_names[group]);
            node_add_number(row, "Field ID", field->id);
            node_add(row, "Field Tag", field_dmon_column(field).long_tag);
        }
    }
    report_print_columns(report, columns, ARRAY_LEN(columns), as_json);
}

/* A pause, or another tool's hold on the counters, does not change what the GPU offers. */
static bool can_profile(enum status status)
{
    return status == STATUS_OK || status == STATUS_PAUSED || status == STATUS_BUSY;
}

static int list_fields(struct invocation *run)
{
    listed_entities chosen;
    doc_fields verdicts = {0};
    int outcome = option_entities(run, "entity-id", "group-id", &chosen);

    if (outcome != OUTCOME_OK)
        return outcome;
    const struct doc_gpu *gpu = chosen.items[0].gpu;
    unsigned families = families_of_architecture((unsigned)gpu->architecture.value);
    struct entity_ref first = {ENTITY_GPU, doc_gpu_id(gpu)};
    outcome = profiling_probe(run, &(entity_refs){.items = &first, .count = 1}, &verdicts);
    if (outcome != OUTCOME_OK)
        return outcome;
    if (!can_profile(verdicts.items[0].status))
        return fail_with(OUTCOME_NOT_LOADED,
                         "Unable to list the metrics. Profiling is not supported here");
    print_fields(families, verdicts.items[0].source, option_given(run, "json"));
    return OUTCOME_OK;
}

static int pause_or_resume(struct invocation *run, bool pauses)
{
    struct rpc_reply reply;
    int outcome = ask(run, &(struct rpc_request){.command = pauses ? RPC_PAUSE : RPC_RESUME},
                      pauses ? "pause profiling" : "resume profiling", &reply);

    if (outcome == OUTCOME_OK)
        printf("Successfully %s profiling.\n", pauses ? "paused" : "resumed");
    FOR_EACH(held, reply.holds) {
        if (!pauses && held->hold != HOLD_NONE)
            remark("GPU %u stays %s until the command that holds it ends", held->gpu,
                   hold_name(held->hold));
    }
    return outcome;
}

static int run_profile(struct invocation *run)
{
    bool lists = option_given(run, "list");

    if (!lists && (option_given(run, "entity-id") || option_given(run, "group-id")))
        return fail_usage("--pause and --resume act on every GPU; for one, use warpgauge pause");
    int outcome = reach_engine(run, lists ? FALLBACK_PRIVATE : FALLBACK_NONE);
    if (outcome != OUTCOME_OK)
        return outcome;
    return lists ? list_fields(run) : pause_or_resume(run, option_given(run, "pause"));
}

const struct verb profile_verb = {
    "profile",
    "List the profiling fields, or lend the counters to another tool",
    "dcgmi profile --pause",
    run_profile,
    {{'l', "list", NULL, true, "List the profiling fields of the first GPU."},
     {0, "pause", NULL, true, "Free the hardware counters."},
     {0, "resume", NULL, true, "Take them back."},
     {'i', "entity-id", "LIST", false, "With -l: the GPUs (default: all)."},
     {'g', "group-id", "ID", false, "With -l: the GPUs of a group."},
     {'j', "json", NULL, false, "Print JSON."}},
};
