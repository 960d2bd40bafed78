#include "compat/dcgmi/health_report.h"

#include "compat/dcgmi/layout.h"
#include "outputs/status/health_text.h"
#include "services/health/report.h"

#include <string.h>

enum {
    WRAP_WIDTH = 54
};

/* In the order of --fetch. Those with no letter cannot be set. */
static const struct system {
    char letter;
    uint32_t bit;
    enum health_system system;
    const char *watch_key, *report_key;
} systems[] = {
    {'p', 0x1, SYSTEM_PCIE, "PCIe", "PCIe system"},
    {'n', 0x2, SYSTEM_NVLINK, "NVLINK", "NVLINK system"},
    {'m', 0x10, SYSTEM_MEMORY, "Memory", "Memory system"},
    {0, 0x20, SYSTEM_SM, "SM", "SM system"},
    {'i', 0x40, SYSTEM_INFOROM, "InfoROM", "InfoROM system"},
    {'t', 0x80, SYSTEM_THERMAL, "Thermal", "Thermal system"},
    {'t', 0x100, SYSTEM_POWER, "Power", "Power system"},
    {'d', 0x200, SYSTEM_DRIVER, "Driver", "Driver"},
};
static const char *const unserved_systems[] = {"NvSwitch NF", "NvSwitch F", "ConnectX"};

static const char *const level_names[] = {[HEALTH_WELL] = "Healthy",
                                          [HEALTH_WARNING] = "Warning",
                                          [HEALTH_FAILED] = "Failure",
                                          [HEALTH_UNKNOWN] = "Warning"};

uint32_t health_mask_of(char letter)
{
    uint32_t mask = 0;

    for (size_t i = 0; i < ARRAY_LEN(systems); i++) {
        if (systems[i].letter != 0 && (letter == 'a' || letter == systems[i].letter))
            mask |= systems[i].bit;
    }
    return mask;
}

void health_print_watches(uint32_t mask, bool as_json)
{
    struct report_node *report = report_new();

    print_lead_line(as_json, "Health monitor systems report");
    for (size_t i = 0; i < ARRAY_LEN(systems); i++)
        node_add(report, systems[i].watch_key, (mask & systems[i].bit) != 0 ? "On" : "Off");
    for (size_t i = 0; i < ARRAY_LEN(unserved_systems); i++)
        node_add(report, unserved_systems[i], "Off");
    report_print_tree(report, 18, 70, as_json);
}

/* NULL if the mask leaves the incident out. What concerns the whole GPU is never left out. */
static const char *key_of(const struct doc_incident *incident, enum entity_kind kind, uint32_t mask)
{
    if (kind == ENTITY_LINK)
        mask &= health_mask_of('n');
    for (size_t i = 0; i < ARRAY_LEN(systems); i++) {
        if (strcmp(incident->system, health_system_name(systems[i].system)) == 0)
            return (mask & systems[i].bit) != 0 ? systems[i].report_key : NULL;
    }
    if (kind == ENTITY_GPU)
        return "Whole GPU";
    if (incident->instance.known)
        return "GPU instance";
    return incident->system[0] == '\0' ? "Presence" : "Whole GPU";
}

static void add_wrapped(struct report_node *node, const char *text)
{
    char line[WRAP_WIDTH + 1];

    while (*text != '\0') {
        size_t length = strnlen(text, WRAP_WIDTH);
        const char *space = text[length] != '\0' ? memrchr(text, ' ', length + 1) : NULL;
        length = space != NULL ? (size_t)(space - text) : length;
        text_copy(line, length + 1, text);
        node_continue(node, line);
        text += length + strspn(text + length, " ");
    }
}

static void raise_level(struct report_node *node, enum health_level level)
{
    if (node->value != level_names[HEALTH_FAILED])
        node->value = level_names[level];
}

static void add_incident(struct report_node *report, const struct health_member *member,
                         const char *key, enum health_level level, const char *text)
{
    struct report_node *entity =
        node_add(node_add(report, member->heading, NULL), member->key, NULL);
    struct report_node *system = node_add(node_add(entity, "Errors", NULL), key, NULL);

    raise_level(node_add(report, "Overall Health", NULL), level);
    raise_level(entity, level);
    raise_level(system, level);
    add_wrapped(system, text);
}

static void add_member(struct report_node *report, const struct health_member *member,
                       uint32_t mask)
{
    const struct doc_reason *why = member->verdict->reason;
    struct phrase unwatched = unwatched_sentence(member->verdict);
    size_t shown = 0;

    FOR_EACH(incident, member->verdict->incidents) {
        const char *key = key_of(incident, member->kind, mask);
        if (key == NULL)
            continue;
        add_incident(report, member, key, incident->level, incident->text);
        shown++;
    }
    /* DCGM has no word for unknown, and "Healthy" would be a claim. */
    if (shown == 0 && why != NULL)
        add_incident(
            report, member, "Whole GPU", HEALTH_WARNING,
            arena_printf(report->arena, "Not checked: %s.",
                         why->status == STATUS_RELEASED ? "the GPU is released" : why->text));
    if (unwatched.text[0] != '\0')
        add_wrapped(node_add(node_add(report, "Not watched", NULL), member->title, NULL),
                    unwatched.text);
}

void health_print_check(const health_members *members, uint32_t mask, bool as_json)
{
    struct report_node *report = report_new();
    int64_t key_width = 28;

    report_title(report, "Health Monitor Report");
    node_add(report, "Overall Health", level_names[HEALTH_WELL]);
    FOR_EACH(member, *members) {
        add_member(report, member, mask);
        /* One that has gone is named by its UUID, which must not be cut. */
        key_width = max_i64(key_width, (int64_t)(strlen("| ->  ") + strlen(member->key)));
    }
    report_print_tree(report, (int)key_width, 60, as_json);
}
