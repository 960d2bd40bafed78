/* dcgmi fieldgroup. */
#include "codec/json_text.h"
#include "compat/dcgmi/entities.h"
#include "compat/dcgmi/layout.h"
#include "compat/dcgmi/remote.h"

#include <inttypes.h>

enum {
    IDS_PER_LINE = 10 /* the first line has one more */
};

static void add_ids(struct report_node *report, const json_t *ids)
{
    size_t count = json_array_size(ids);
    struct buffer line = {0};
    struct report_node *node = NULL;

    for (size_t i = 0; i < count; i++) {
        bool is_last = i + 1 == count;
        buffer_printf(&line, "%" JSON_INTEGER_FORMAT "%s",
                      json_integer_value(json_array_get(ids, i)), is_last ? "" : ", ");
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

static void print_fieldgroup(const struct invocation *run, const json_t *fieldgroup)
{
    struct report_node *report = report_new();

    report_title(report, "FIELD GROUPS");
    node_add_number(report, "ID", member_number(fieldgroup, "id"));
    node_add(report, "Name", member_text(fieldgroup, "name"));
    add_ids(report, json_object_get(fieldgroup, "fields"));
    report_print_tree(report, 20, 60, option_given(run, "json"));
}

static int list_fieldgroups(struct invocation *run)
{
    json_t *reply;
    int outcome =
        ask_engine(run, request_new("fieldgroup_list", NULL), "list the field groups", &reply);
    const json_t *fieldgroups = json_object_get(reply, "fieldgroups");

    if (outcome == OUTCOME_OK)
        print_lead_line(option_given(run, "json"), "%zu field groups found.",
                        json_array_size(fieldgroups));
    for (size_t i = 0; i < json_array_size(fieldgroups); i++)
        print_fieldgroup(run, json_array_get(fieldgroups, i));
    json_decref(reply);
    return outcome;
}

static int show_fieldgroup(struct invocation *run, int64_t id)
{
    json_t *fieldgroup;
    int outcome = fieldgroup_fetch(run, id, &fieldgroup);

    if (outcome == OUTCOME_OK)
        print_fieldgroup(run, fieldgroup);
    json_decref(fieldgroup);
    return outcome;
}

static int create_fieldgroup(struct invocation *run, const char *name)
{
    json_t *ids = json_array(), *reply = NULL;
    int outcome = field_ids_parse(option_text(run, "fieldids"), ids);

    if (outcome == OUTCOME_OK)
        outcome = ask_engine(run,
                             json_pack("{ss so sO}", "command", "fieldgroup_create", "name",
                                       json_text(name), "fields", ids),
                             "create the field group", &reply);
    if (outcome == OUTCOME_OK) {
        fputs("Successfully created field group \"", stdout);
        print_cell(name, 0, UNCUT);
        printf("\" with a field group ID of %" JSON_INTEGER_FORMAT "\n",
               member_number(reply, "id"));
    }
    json_decref(ids);
    json_decref(reply);
    return outcome;
}

static int delete_fieldgroup(struct invocation *run, int64_t id)
{
    int outcome = ask_engine_for(
        run, json_pack("{ss sI}", "command", "fieldgroup_delete", "id", (json_int_t)id),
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
