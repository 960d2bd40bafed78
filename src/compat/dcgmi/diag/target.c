#include "compat/dcgmi/diag/target.h"

#include "compat/dcgmi/diag/config_file.h"
#include "compat/dcgmi/groups.h"
#include "compat/dcgmi/readings.h"
#include "compat/dcgmi/remote.h"
#include "compat/dcgmi/selection.h"

#include <errno.h>
#include <string.h>

enum {
    FIELD_DEVICE_ID = 58
};

static int read_file(const char *path, struct diag_plan *plan, diag_skus *skus)
{
    struct buffer text = {0}, error = {0};
    int problem = buffer_read_file(&text, path, (size_t)DIAG_FILE_MAX_KIB * 1024);

    if (problem == EFBIG)
        buffer_printf(&error, "%s is larger than the limit of %d KiB", path, DIAG_FILE_MAX_KIB);
    else if (problem != 0)
        buffer_printf(&error, "Unable to read %s: %s", path, buffer_read_problem(problem));
    else
        diag_file_parse(plan, path, &text, skus, &error);
    int outcome =
        error.length > 0 ? fail_with(OUTCOME_BAD_PARAMETER, "%s", error.data) : OUTCOME_OK;
    buffer_free(&text);
    buffer_free(&error);
    return outcome;
}

/* One run has one set of limits. A GPU that cannot be read fails by itself. */
static int take_entry(struct invocation *run, const entity_refs *gpus, const diag_skus *skus,
                      struct diag_plan *plan, diag_parameters *parameters)
{
    const struct doc_status *status;
    const struct diag_sku *chosen = NULL;
    int64_t field = FIELD_DEVICE_ID;
    bool has_any = false;
    int outcome =
        readings_settled(run, gpus, &(integer_array){.items = &field, .count = 1}, &status);

    if (outcome != OUTCOME_OK)
        return outcome;
    FOR_EACH(gpu, *gpus) {
        const struct doc_field *id = reading_of(status, gpu->id, FIELD_DEVICE_ID);
        if (id == NULL || id->value.kind != SCALAR_INTEGER)
            continue;
        const struct diag_sku *sku = diag_file_find(skus, (uint32_t)(id->value.integer >> 16));
        if (has_any && sku != chosen)
            return fail_with(OUTCOME_MIXED_MODELS,
                             "The configuration file has different entries for these GPUs; "
                             "test each model by itself with -i");
        chosen = sku;
        has_any = true;
    }
    if (!has_any)
        return fail_with(OUTCOME_DIAG_FAILED,
                         "Unable to read the model of any GPU, which the configuration file needs");
    if (chosen != NULL)
        *parameters = chosen->parameters;
    else
        plan_note(plan, "The configuration file has no entry for these GPUs, so it has no effect.");
    return OUTCOME_OK;
}

/* A member that has gone is named too, so that the group cannot pass without it. */
static int name_gpus(struct invocation *run, const entity_refs *gpus, scalar_array *names)
{
    const struct doc_group *group;
    struct group_choice choice;

    FOR_EACH(gpu, *gpus)
        *ARRAY_ADD(&run->arena, names) = scalar_text(arena_printf(&run->arena, "%u", gpu->id));
    int outcome = option_group_choice(run, "group", &choice);
    if (outcome != OUTCOME_OK || (outcome = group_find(run, choice.id, &group)) != OUTCOME_OK)
        return outcome;
    FOR_EACH(uuid, group->absent)
        *ARRAY_ADD(&run->arena, names) = scalar_text(arena_text(&run->arena, *uuid));
    return OUTCOME_OK;
}

static int ask_engine(struct invocation *run, const char *list_name, bool wants_all,
                      struct diag_plan *plan, diag_parameters *parameters)
{
    const char *path = option_text(run, "configfile");
    listed_entities chosen;
    diag_skus skus = {0};
    int outcome = path != NULL ? read_file(path, plan, &skus) : OUTCOME_OK;

    if (outcome == OUTCOME_OK)
        outcome = reach_engine(run, FALLBACK_PRIVATE);
    if (outcome != OUTCOME_OK ||
        (outcome = option_entities(run, list_name, "group", &chosen)) != OUTCOME_OK)
        return outcome;
    entity_refs gpus = gpus_of(&run->arena, &chosen);
    if (!wants_all)
        outcome = name_gpus(run, &gpus, &plan->request.gpus);
    return outcome == OUTCOME_OK && path != NULL ? take_entry(run, &gpus, &skus, plan, parameters)
                                                 : outcome;
}

int diag_choose_target(struct invocation *run, struct diag_plan *plan, diag_parameters *parameters)
{
    const char *list_name = option_given(run, "gpuList") ? "gpuList" : "entity-id";
    const char *list = option_text(run, list_name);
    struct group_choice group;

    if (option_given(run, "gpuList") + option_given(run, "entity-id") + option_given(run, "group") >
        1)
        return fail_usage("--entity-id, --gpuList and --group exclude each other");
    int outcome = option_group_choice(run, "group", &group);
    if (outcome != OUTCOME_OK)
        return outcome;
    bool wants_all = list != NULL ? strcmp(list, "*") == 0
                                  : group.id == GROUP_ALL_GPUS && group.kind == ENTITY_GPU;
    bool is_numbers = list != NULL && list[0] != '\0' && list[strspn(list, "0123456789,")] == '\0';

    /* The check may have to start an engine too, so a prolog's plain list is spared a second. */
    if (option_given(run, "configfile") || !(wants_all || is_numbers))
        outcome = ask_engine(run, list_name, wants_all, plan, parameters);
    else if (names_an_engine(run))
        outcome = reach_engine(run, FALLBACK_NONE);
    if (is_numbers)
        plan->request.gpus = gpu_names(&run->arena, &(struct buffer){.data = (char *)list});
    link_close(&run->link);
    run->link.is_private = false;
    return outcome;
}
