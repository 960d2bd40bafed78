/* dcgmi group. */
#include "base/text.h"
#include "compat/dcgmi/groups.h"
#include "compat/dcgmi/layout.h"
#include "compat/dcgmi/readings.h"
#include "compat/dcgmi/remote.h"
#include "compat/dcgmi/selection.h"

#include <inttypes.h>

enum {
    KEY_WIDTH = 20,
    VALUE_WIDTH = 60,
};

static void add_title(struct buffer *list, struct entity_ref ref)
{
    buffer_printf(list, "%s%s", list->length > 0 ? ", " : "", entity_title(ref).text);
}

static void add_group(struct report_node *parent, const struct doc_group *group)
{
    struct buffer entities = {0};
    char id[24];

    snprintf(id, sizeof(id), "%" PRId64, group->id);
    FOR_EACH(gpu, group->gpus)
        add_title(&entities, (struct entity_ref){ENTITY_GPU, (unsigned)*gpu});
    FOR_EACH(ref, group->entities) {
        if (ref->kind < ENTITY_KIND_COUNT)
            add_title(&entities, *ref);
    }
    struct report_node *node = node_add(parent, id, NULL);
    node_add(node, "Group ID", id);
    node_add(node, "Group Name", group->name);
    node_add(node, "Entities", entities.length > 0 ? entities.data : "None");
    buffer_free(&entities);
}

static int list_groups(struct invocation *run)
{
    struct rpc_reply reply;
    int outcome =
        ask(run, &(struct rpc_request){.command = RPC_GROUP_LIST}, "list the groups", &reply);

    if (outcome != OUTCOME_OK)
        return outcome;
    struct report_node *report = report_new();
    report_title(report, "GROUPS");
    report_title(report, "%zu groups found.", reply.groups.count);
    FOR_EACH(group, reply.groups)
        add_group(node_add(report, "Groups", NULL), group);
    report_print_tree(report, KEY_WIDTH, VALUE_WIDTH, option_given(run, "json"));
    return OUTCOME_OK;
}

static int show_group(struct invocation *run, int64_t id)
{
    const struct doc_group *group;
    int outcome = group_find(run, id, &group);

    if (outcome != OUTCOME_OK)
        return outcome;
    struct report_node *report = report_new();
    report_title(report, "GROUP INFO");
    add_group(report, group);
    report_print_tree(report, KEY_WIDTH, VALUE_WIDTH, option_given(run, "json"));
    FOR_EACH(member, group->absent_entities)
        remark("%s is a member too, but is not there now", *member);
    return OUTCOME_OK;
}

/* The request has the members. */
static int create_group(struct invocation *run, struct rpc_request *request)
{
    const char *name = option_text(run, "create");
    char *printable = xstrdup(name);
    struct rpc_reply reply;

    text_make_printable(printable);
    request->command = RPC_GROUP_CREATE;
    request->group.name = printable;
    request->group.gpus.all = option_given(run, "default");
    int outcome = ask(run, request, "create the group", &reply);
    free(printable);
    if (outcome != OUTCOME_OK)
        return outcome;
    fputs("Successfully created group \"", stdout);
    print_cell(name, 0, UNCUT);
    printf("\" with a group ID of %" PRId64 "\n", reply.id);
    if (option_given(run, "add"))
        puts("Add to group operation successful.");
    return OUTCOME_OK;
}

static int delete_group(struct invocation *run, int64_t id)
{
    int outcome = ask(run, &(struct rpc_request){.command = RPC_GROUP_DELETE, .group.id = id},
                      "remove the group", NULL);

    if (outcome == OUTCOME_OK)
        printf("Successfully removed group %" PRId64 "\n", id);
    return outcome;
}

static int change_group(struct invocation *run, struct rpc_request *request)
{
    bool adds = option_given(run, "add");

    request->command = adds ? RPC_GROUP_ADD : RPC_GROUP_REMOVE;
    int outcome = ask(run, request, "change the group", NULL);
    if (outcome == OUTCOME_OK)
        printf("%s group operation successful.\n", adds ? "Add to" : "Remove from");
    return outcome;
}

static int name_members(struct invocation *run, const char *list, const struct doc_status *status,
                        struct rpc_request *request)
{
    entity_refs refs = {0};
    int outcome = entity_list_names_parts(list) ? read_layout(run, &status) : OUTCOME_OK;

    /* A prolog may name GPUs before the driver has listed any. */
    if (outcome == OUTCOME_OK)
        outcome = entity_list_parse(run, list, status->gpus.count > 0 ? status : NULL, &refs);
    FOR_EACH(ref, refs) {
        if (ref->kind == ENTITY_GPU)
            *ARRAY_ADD(&run->arena, &request->group.gpus.names) = scalar_integer(ref->id);
        else
            *ARRAY_ADD(&run->arena, &request->group.entities) = *ref;
    }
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

static int act(struct invocation *run, struct rpc_request *request)
{
    int64_t id = request->group.id;

    if (option_given(run, "list"))
        return list_groups(run);
    if (option_given(run, "create"))
        return create_group(run, request);
    if (option_given(run, "delete"))
        return delete_group(run, id);
    return option_given(run, "info") ? show_group(run, id) : change_group(run, request);
}

static int run_group(struct invocation *run)
{
    const char *list = option_text(run, option_given(run, "add") ? "add" : "remove");
    struct rpc_request request = {0};
    const struct doc_status *status = NULL;
    int outcome = check_flags(run);

    if (outcome == OUTCOME_OK)
        outcome =
            option_group(run, option_given(run, "delete") ? "delete" : "group", &request.group.id);
    if (outcome == OUTCOME_OK)
        outcome = reach_engine(run, FALLBACK_NONE);
    if (outcome == OUTCOME_OK)
        outcome = read_status(run, &status);
    if (outcome == OUTCOME_OK && list != NULL)
        outcome = name_members(run, list, status, &request);
    return outcome == OUTCOME_OK ? act(run, &request) : outcome;
}

const struct verb group_verb = {
    "group",
    "Keep named groups of GPUs, MIG instances and links",
    "dcgmi group -c training -a 0,1",
    run_group,
    {{'l', "list", NULL, true, "List the groups."},
     {'c', "create", "NAME", true, "Create a group."},
     {'d', "delete", "ID", true, "Remove a group."},
     {'g', "group", "ID", true, "Act on a group, with -i, -a or -r."},
     {'i', "info", NULL, false, "Show the group."},
     {'a', "add", "LIST", false, "Add entities, such as 0,i:7,ci:1."},
     {'r', "remove", "LIST", false, "Take entities out."},
     {0, "default", NULL, false, "With -c: start with every GPU."},
     {0, "defaultnvswitches", NULL, false, "With -c: start empty, as no switch is served."},
     {'j', "json", NULL, false, "Print JSON."}},
};
