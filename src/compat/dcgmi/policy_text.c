#include "compat/dcgmi/policy_text.h"

#include "base/buffer.h"
#include "compat/dcgmi/layout.h"
#include "compat/dcgmi/readings.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <time.h>

#define VIOLATED " has violated policy manager values.\n"

static const struct wording {
    const char *name, *subject, *value;
} wordings[POLICY_CONDITION_COUNT] = {
    [POLICY_ECC] = {"Double-bit ECC errors", "A double-bit ECC error", "DBE error count"},
    [POLICY_PCIE] = {"PCI errors and replays", "A PCIe replay event", "PCIe replay count"},
    [POLICY_PAGES] = {"Max retired pages threshold", "The maximum number of retired pages", NULL},
    [POLICY_TEMPERATURE] = {"Max temperature threshold", "The maximum thermal limit",
                            "Temperature"},
    [POLICY_POWER] = {"Max power threshold", "The maximum power limit", "Power"},
    [POLICY_NVLINK] = {"NVLink Errors", NULL, NULL},
    [POLICY_XID] = {"XID error detected.", NULL, NULL},
};

static void add_conditions(struct report_node *node, const struct policy_terms *terms)
{
    for (enum policy_condition condition = 0; condition < POLICY_CONDITION_COUNT; condition++) {
        struct optional_integer threshold = policy_threshold(terms, condition);
        const char *line = wordings[condition].name;
        if (threshold.known)
            line = arena_printf(node->arena, "%s - %" PRId64, line, threshold.value);
        if (policy_has(terms, condition))
            node_add_line(node, line);
    }
    if (node->value == NULL)
        node_add_line(node, "None");
}

static struct report_node *describe(const struct policy_terms *terms)
{
    static const char *const actions[POLICY_MAX_ACTION + 1] = {"None", "Reset GPU"};
    static const char *const validations[POLICY_MAX_VALIDATION + 1] = {
        "None", "System Validation (Short)", "System Validation (Medium)",
        "System Validation (Long)", "System Validation (XLong)"};
    struct report_node *report = report_new();

    add_conditions(node_add(report, "Violation conditions", NULL), terms);
    node_add(report, "Isolation mode", policy_is_empty(terms) ? "Automatic" : "Manual");
    node_add(report, "Action on violation", actions[terms->action]);
    node_add(report, "Validation after action", validations[terms->validation]);
    node_add(report, "Validation failure action", "None");
    return report;
}

static bool has_same_lines(const struct report_node *a, const struct report_node *b)
{
    bool same = strcmp(a->value, b->value) == 0 && a->overflow.count == b->overflow.count;

    for (size_t i = 0; same && i < a->overflow.count; i++)
        same = strcmp(a->overflow.items[i], b->overflow.items[i]) == 0;
    return same;
}

void policy_print_table(const char *title, const struct doc_policy *policies, size_t count,
                        bool as_json)
{
    struct report_node *report = describe(&policies[0].terms);

    for (size_t i = 1; i < count; i++) {
        struct report_node *other = describe(&policies[i].terms);
        FOR_EACH_NODE(row, report) {
            if (!has_same_lines(row, node_find(other, row->key))) {
                row->value = VALUES_DIFFER;
                row->overflow.count = 0;
            }
        }
        report_free(other);
    }
    report_title(report, "Policy Information");
    report_title(report, "%s", title);
    report_print_tree(report, 30, 50, as_json);
}

void policy_print_notice(const struct doc_notice *notice)
{
    const struct wording *wording = &wordings[notice->condition];
    time_t time = (time_t)llround(floor(notice->time));
    char stamp[32];

    printf("Timestamp: %s", ctime_r(&time, stamp) != NULL ? stamp : "N/A\n");
    if (notice->condition == POLICY_XID)
        printf("XID error %" PRId64 " detected.\n", notice->value);
    else if (notice->condition == POLICY_NVLINK)
        printf("NVLink Counter %u" VIOLATED "NVLink Counter value: %" PRId64 "\n", notice->field,
               notice->value);
    else if (notice->condition == POLICY_PAGES)
        printf("%s" VIOLATED "SBE page retirement count: %" PRId64
               "\nDBE page retirement count: %" PRId64 "\n",
               wording->subject, notice->value - notice->uncorrectable_pages,
               notice->uncorrectable_pages);
    else
        printf("%s" VIOLATED "%s: %" PRId64 "\n", wording->subject, wording->value, notice->value);
}
