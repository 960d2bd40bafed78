/* dcgmi group. */
#include "codec/json_text.h"
#include "compat/dcgmi/entities.h"
#include "compat/dcgmi/layout.h"
#include "compat/dcgmi/remote.h"

#include <inttypes.h>

enum {
    KEY_WIDTH = 20,
    VALUE_WIDTH = 60,
};

static void add_group(struct report_node *parent, const json_t *group)
{
    const json_t *gpus = json_object_get(group, "gpus");
    struct buffer entities = {0};
    char id[24];

    snprintf(id, sizeof(id), "%" JSON_INTEGER_FORMAT, member_number(group, "id"));
    for (size_t i = 0; i < json_array_size(gpus); i++)
        buffer_printf(&entities, "%sGPU %" JSON_INTEGER_FORMAT, i > 0 ? ", " : "",
                      json_integer_value(json_array_get(gpus, i)));
    struct report_node *node = node_add(parent, id, NULL);
    node_add(node, "Group ID", id);
    node_add(node, "Group Name", member_text(group, "name"));
    node_add(node, "Entities", entities.length > 0 ? entities.data : "None");
    buffer_free(&entities);
}

static int list_groups(struct invocation *run)
{
    json_t *reply;
    int outcome = ask_engine(run, request_new("group_list", NULL), "list the groups", &reply);

    if (outcome != OUTCOME_OK)
        return outcome;
    const json_t *groups = json_object_get(reply, "groups");
    struct report_node *report = report_new();
    report_title(report, "GROUPS");
    report_title(report, "%zu groups found.", json_array_size(groups));
    for (size_t i = 0; i < json_array_size(groups); i++)
        add_group(node_add(report, "Groups", NULL), json_array_get(groups, i));
    report_print_tree(report, KEY_WIDTH, VALUE_WIDTH, option_given(run, "json"));
    json_decref(reply);
    return OUTCOME_OK;
}

static int show_group(struct invocation *run, int64_t id)
{
    json_t *group;
    int outcome = group_fetch(run, id, &group);

    if (outcome != OUTCOME_OK)
        return outcome;
    struct report_node *report = report_new();
    report_title(report, "GROUP INFO");
    add_group(report, group);
    report_print_tree(report, KEY_WIDTH, VALUE_WIDTH, option_given(run, "json"));
    json_decref(group);
    return OUTCOME_OK;
}

static int create_group(struct invocation *run, json_t *gpus)
{
    const char *name = option_text(run, "create");
    json_t *members = option_given(run, "default") ? json_string("all") : json_incref(gpus);
    json_t *reply;
    int outcome = ask_engine(run,
                             json_pack("{ss so so}", "command", "group_create", "name",
                                       json_text(name), "gpus", members),
                             "create the group", &reply);

    if (outcome != OUTCOME_OK)
        return outcome;
    fputs("Successfully created group \"", stdout);
    print_cell(name, 0, UNCUT);
    printf("\" with a group ID of %" JSON_INTEGER_FORMAT "\n", member_number(reply, "id"));
    if (option_given(run, "add"))
        puts("Add to group operation successful.");
    json_decref(reply);
    return OUTCOME_OK;
}

static int delete_group(struct invocation *run, int64_t id)
{
    int outcome =
        ask_engine(run, json_pack("{ss sI}", "command", "group_delete", "id", (json_int_t)id),
                   "remove the group", NULL);

    if (outcome == OUTCOME_OK)
        printf("Successfully removed group %" PRId64 "\n", id);
    return outcome;
}

static int change_group(struct invocation *run, int64_t id, json_t *gpus)
{
    bool adds = option_given(run, "add");
    int outcome = ask_engine(run,
                             json_pack("{ss sI sO}", "command", adds ? "group_add" : "group_remove",
                                       "id", (json_int_t)id, "gpus", gpus),
                             "change the group", NULL);

    if (outcome == OUTCOME_OK)
        printf("%s group operation successful.\n", adds ? "Add to" : "Remove from");
    return outcome;
}

static int check_flags(const struct invocation *run)
{
    bool creates = option_given(run, "create"), adds = option_given(run, "add");
    int defaults = option_given(run, "default") + option_given(run, "defaultnvswitches");
    int others = option_given(run, "info") + option_given(run, "remove");

    if (option_given(run, "group") ? adds + others != 1 : others > 0 || (adds && !creates))
        return fail_usage("--group goes with exactly one of --info, --add and --remove");
    if (defaults > 0 && (!creates || defaults + adds > 1))
        return fail_usage("--default and --defaultnvswitches go with --create, and exclude each "
                          "other and --add");
    return OUTCOME_OK;
}

static int act(struct invocation *run, int64_t id, json_t *gpus)
{
    if (option_given(run, "list"))
        return list_groups(run);
    if (option_given(run, "create"))
        return create_group(run, gpus);
    if (option_given(run, "delete"))
        return delete_group(run, id);
    return option_given(run, "info") ? show_group(run, id) : change_group(run, id, gpus);
}

static int run_group(struct invocation *run)
{
    const char *list = option_text(run, option_given(run, "add") ? "add" : "remove");
    json_t *status = NULL, *gpus = json_array();
    int64_t id = 0;
    int outcome = check_flags(run);

    if (outcome == OUTCOME_OK)
        outcome = option_group(run, option_given(run, "delete") ? "delete" : "group", &id);
    if (outcome == OUTCOME_OK)
        outcome = reach_engine(run, FALLBACK_NONE);
    if (outcome == OUTCOME_OK)
        outcome = ask_status(run, &status);
    /* A prolog may name GPUs before the driver has listed any. */
    bool is_listed = json_array_size(json_object_get(status, "gpus")) > 0;
    if (outcome == OUTCOME_OK && list != NULL)
        outcome = entities_parse(list, is_listed ? status : NULL, gpus);
    if (outcome == OUTCOME_OK)
        outcome = act(run, id, gpus);
    json_decref(status);
    json_decref(gpus);
    return outcome;
}

const struct verb group_verb = {
    "group",
    "Keep named groups of GPUs",
    "dcgmi group -c training -a 0,1",
    run_group,
    {{'l', "list", NULL, true, "List the groups."},
     {'c', "create", "NAME", true, "Create a group."},
     {'d', "delete", "ID", true, "Remove a group."},
     {'g', "group", "ID", true, "Act on a group, with -i, -a or -r."},
     {'i', "info", NULL, false, "Show the group."},
     {'a', "add", "LIST", false, "Add GPUs."},
     {'r', "remove", "LIST", false, "Take GPUs out."},
     {0, "default", NULL, false, "With -c: start with every GPU."},
     {0, "defaultnvswitches", NULL, false, "With -c: start empty, as no switch is served."},
     {'j', "json", NULL, false, "Print JSON."}},
};
