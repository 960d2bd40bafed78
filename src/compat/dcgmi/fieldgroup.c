/* dcgmi fieldgroup. */
#include "base/text.h"
#include "compat/dcgmi/entity_list.h"
#include "compat/dcgmi/groups.h"
#include "compat/dcgmi/layout.h"
#include "compat/dcgmi/remote.h"

#include <inttypes.h>

enum {
    IDS_PER_LINE = 10 /* the first line has one more */
};

static void add_ids(struct report_node *report, const integer_array *ids)
{
    struct buffer line = {0};
    struct report_node *node = NULL;

    for (size_t i = 0; i < ids->count; i++) {
        bool is_last = i + 1 == ids->count;
        buffer_printf(&line, "%" PRId64 "%s", ids->items[i], is_last ? "" : ", ");
        if (!is_last && (i == 0 || i % IDS_PER_LINE != 0))
            continue;
        if (node == NULL)
            node = node_add(report, "Field IDs", line.data);
        else
            node_continue(node, line.data);
        buffer_clear(&line);
    }
    buffer_free(&line);
}

static void print_fieldgroup(const struct invocation *run, const struct doc_field_group *fieldgroup)
{
    struct report_node *report = report_new();

    report_title(report, "FIELD GROUPS");
    node_add_number(report, "ID", fieldgroup->id);
    node_add(report, "Name", fieldgroup->name);
    add_ids(report, &fieldgroup->fields);
    report_print_tree(report, 20, 60, option_given(run, "json"));
}

static int list_fieldgroups(struct invocation *run)
{
    struct rpc_reply reply;
    int outcome = ask(run, &(struct rpc_request){.command = RPC_FIELDGROUP_LIST},
                      "list the field groups", &reply);

    if (outcome == OUTCOME_OK)
        print_lead_line(option_given(run, "json"), "%zu field groups found.",
                        reply.fieldgroups.count);
    FOR_EACH(fieldgroup, reply.fieldgroups)
        print_fieldgroup(run, fieldgroup);
    return outcome;
}

static int show_fieldgroup(struct invocation *run, int64_t id)
{
    const struct doc_field_group *fieldgroup;
    int outcome = fieldgroup_find(run, id, &fieldgroup);

    if (outcome == OUTCOME_OK)
        print_fieldgroup(run, fieldgroup);
    return outcome;
}

static int create_fieldgroup(struct invocation *run, const char *name)
{
    char *printable = xstrdup(name);
    struct rpc_request request = {.command = RPC_FIELDGROUP_CREATE, .group.name = printable};
    struct rpc_reply reply;
    int outcome = field_list_parse(run, option_text(run, "fieldids"), &request.group.fields);

    text_make_printable(printable);
    if (outcome == OUTCOME_OK)
        outcome = ask(run, &request, "create the field group", &reply);
    if (outcome == OUTCOME_OK) {
        fputs("Successfully created field group \"", stdout);
        print_cell(name, 0, UNCUT);
        printf("\" with a field group ID of %" PRId64 "\n", reply.id);
    }
    free(printable);
    return outcome;
}

static int delete_fieldgroup(struct invocation *run, int64_t id)
{
    int outcome =
        ask_for(run, &(struct rpc_request){.command = RPC_FIELDGROUP_DELETE, .group.id = id},
                "remove the field group", OUTCOME_NO_DATA, NULL);

    if (outcome == OUTCOME_OK)
        printf("Successfully removed field group %" PRId64 "\n", id);
    return outcome;
}

static int run_fieldgroup(struct invocation *run)
{
    bool needs_id = option_given(run, "delete") || option_given(run, "info");
    int64_t id = 0;

    if (needs_id && !option_given(run, "fieldgroup"))
        return fail_usage("--delete and --info need --fieldgroup");
    if (option_given(run, "create") != option_given(run, "fieldids"))
        return fail_usage("--create and --fieldids go together");
    int outcome = option_number(run, "fieldgroup", 0, INT32_MAX, &id);
    if (outcome == OUTCOME_OK)
        outcome = reach_engine(run, FALLBACK_NONE);
    if (outcome != OUTCOME_OK)
        return outcome;
    if (option_given(run, "list"))
        return list_fieldgroups(run);
    if (option_given(run, "create"))
        return create_fieldgroup(run, option_text(run, "create"));
    return option_given(run, "info") ? show_fieldgroup(run, id) : delete_fieldgroup(run, id);
}

const struct verb fieldgroup_verb = {
    "fieldgroup",
    "Keep named groups of fields",
    "dcgmi fieldgroup -c heat -f 140,150",
    run_fieldgroup,
    {{'l', "list", NULL, true, "List the field groups."},
     {'c', "create", "NAME", true, "Create one, with -f."},
     {'d', "delete", NULL, true, "Remove one, with -g."},
     {'i', "info", NULL, true, "Show one, with -g."},
     {'f', "fieldids", "ID,ID,...", false, "Its fields."},
     {'g', "fieldgroup", "ID", false, "Which one."},
     {'j', "json", NULL, false, "Print JSON."}},
};
