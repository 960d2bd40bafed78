/* dcgmi profile. */
#include "codec/json_text.h"
#include "compat/dcgmi/entities.h"
#include "compat/dcgmi/layout.h"
#include "compat/dcgmi/profiling.h"
#include "compat/dcgmi/readings.h"
#include "compat/dcgmi/remote.h"
#include "outputs/status/status.h"
#include "sources/nvidia/sampler/recipes.h"

/* DCGM's groups. Here any fields can be watched together. */
static const char *const group_names[] = {"A.0", "B.0", "C.0"};

static size_t group_of(const struct field *field)
{
    if (field->kind == KIND_CUMULATIVE)
        return 2;
    return field->id < 1040 ? 0 : 1;
}

static bool is_offered(const struct field *field, const json_t *gpu, const json_t *verdict)
{
    unsigned families = families_of_architecture((unsigned)member_number(gpu, "architecture"));

    if (!field_is_profiling(field))
        return false;
    if (member_is(verdict, "source", "gpm"))
        return field->gpm_id != 0;
    return recipe_next(field->id, families, NULL) != NULL;
}

static void print_fields(const json_t *gpu, const json_t *verdict, bool as_json)
{
    static const struct column columns[] = {
        {"Group.Subgroup", 16}, {"Field ID", 10}, {"Field Tag", 54}};
    struct report_node *report = report_new();

    for (size_t group = 0; group < ARRAY_LEN(group_names); group++) {
        for (size_t i = 0, position = 0; i < field_count(); i++) {
            const struct field *field = field_at(i);
            char key[48];
            if (!is_offered(field, gpu, verdict) || group_of(field) != group)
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
static bool can_profile(const json_t *verdict)
{
    return member_is(verdict, "status", "ok") || member_is(verdict, "status", "paused") ||
           member_is(verdict, "status", "busy");
}

static int describe_gpu(struct invocation *run, const json_t *gpu)
{
    json_t *gpus = json_pack("[O]", json_object_get(gpu, "gpu")), *verdicts = json_array();
    int outcome = profiling_probe(run, gpus, verdicts);

    if (outcome == OUTCOME_OK && !can_profile(json_array_get(verdicts, 0)))
        outcome = fail_with(OUTCOME_NOT_LOADED,
                            "Unable to list the metrics. Profiling is not supported here");
    if (outcome == OUTCOME_OK)
        print_fields(gpu, json_array_get(verdicts, 0), option_given(run, "json"));
    json_decref(gpus);
    json_decref(verdicts);
    return outcome;
}

static int list_fields(struct invocation *run)
{
    json_t *status, *gpus = json_array();
    int outcome = ask_status(run, &status);

    if (outcome == OUTCOME_OK)
        outcome = option_gpus(run, "entity-id", "group-id", status, gpus);
    if (outcome == OUTCOME_OK && json_array_size(gpus) == 0)
        outcome = fail_without_gpus(status, OUTCOME_GROUP_IS_EMPTY);
    if (outcome == OUTCOME_OK)
        outcome =
            describe_gpu(run, status_gpu(status, json_integer_value(json_array_get(gpus, 0))));
    json_decref(status);
    json_decref(gpus);
    return outcome;
}

static int pause_or_resume(struct invocation *run, bool pauses)
{
    const json_t *gpu;
    json_t *reply;
    size_t i;
    int outcome = ask_engine(run, request_new(pauses ? "pause" : "resume", NULL),
                             pauses ? "pause profiling" : "resume profiling", &reply);

    if (outcome == OUTCOME_OK)
        printf("Successfully %s profiling.\n", pauses ? "paused" : "resumed");
    json_array_foreach(json_object_get(reply, "gpus"), i, gpu) {
        if (!pauses && !member_is(gpu, "hold", "none"))
            remark("GPU %d stays %s until the command that holds it ends",
                   (int)member_number(gpu, "gpu"), member_text(gpu, "hold"));
    }
    json_decref(reply);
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
