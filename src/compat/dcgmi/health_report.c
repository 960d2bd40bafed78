#include "compat/dcgmi/health_report.h"

#include "codec/json_text.h"
#include "compat/dcgmi/layout.h"
#include "compat/dcgmi/readings.h"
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
static const char *key_of(const json_t *incident, uint32_t mask)
{
    for (size_t i = 0; i < ARRAY_LEN(systems); i++) {
        if (member_is(incident, "system", health_system_name(systems[i].system)))
            return (mask & systems[i].bit) != 0 ? systems[i].report_key : NULL;
    }
    return "Whole GPU";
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

/* A GPU that the driver does not list has no number, so it stands apart from those that do. */
static struct report_node *entity_of(struct report_node *report, const json_t *gpu, json_int_t id)
{
    char number[24];

    if (gpu != NULL && json_object_get(gpu, "gpu") == NULL)
        return node_add(node_add(report, "Unlisted GPU", NULL),
                        member_text(gpu, member_is(gpu, "bus_id", "") ? "uuid" : "bus_id"), NULL);
    snprintf(number, sizeof(number), "%" JSON_INTEGER_FORMAT, id);
    return node_add(node_add(report, "GPU", NULL), number, NULL);
}

static void add_incident(struct report_node *report, struct report_node *entity, const char *key,
                         enum health_level level, const char *text)
{
    struct report_node *system = node_add(node_add(entity, "Errors", NULL), key, NULL);

    raise_level(node_add(report, "Overall Health", NULL), level);
    raise_level(entity, level);
    raise_level(system, level);
    add_wrapped(system, text);
}

/* DCGM has no word for unknown, and "Healthy" would be a claim. */
static void add_unknown(struct report_node *report, const json_t *gpu, json_int_t id)
{
    const json_t *reason = json_object_get(json_object_get(gpu, "health"), "reason");
    char text[320];

    snprintf(text, sizeof(text), "Not checked: %s.",
             member_is(gpu, "hold", "released") ? "the GPU is released"
                                                : member_text(reason, "text"));
    add_incident(report, entity_of(report, gpu, id), "Whole GPU", HEALTH_WARNING, text);
}

static void add_gpu(struct report_node *report, const json_t *gpu, json_int_t id, uint32_t mask)
{
    const json_t *health = json_object_get(gpu, "health"), *incident;
    size_t i, shown = 0;

    if (gpu == NULL)
        add_incident(report, entity_of(report, gpu, id), "Whole GPU", HEALTH_FAILED,
                     "The driver does not list this GPU.");
    json_array_foreach(json_object_get(health, "incidents"), i, incident) {
        const char *key = key_of(incident, mask);
        if (key == NULL)
            continue;
        add_incident(report, entity_of(report, gpu, id), key,
                     health_level_of(member_text(incident, "level")),
                     member_text(incident, "text"));
        shown++;
    }
    if (shown == 0 && json_object_get(health, "reason") != NULL)
        add_unknown(report, gpu, id);
    if (unwatched_text(health).text[0] != '\0')
        add_wrapped(node_add(node_add(report, "Not watched", NULL), gpu_title(gpu).text, NULL),
                    unwatched_text(health).text);
}

void health_print_check(const json_t *status, const json_t *gpus, const json_t *unlisted,
                        uint32_t mask, bool as_json)
{
    struct report_node *report = report_new();

    report_title(report, "Health Monitor Report");
    node_add(report, "Overall Health", level_names[HEALTH_WELL]);
    for (size_t i = 0; i < json_array_size(gpus); i++) {
        json_int_t id = json_integer_value(json_array_get(gpus, i));
        explain_gpu(status_gpu(status, id));
        add_gpu(report, status_gpu(status, id), id, mask);
    }
    for (size_t i = 0; i < json_array_size(unlisted); i++)
        add_gpu(report, json_array_get(unlisted, i), -1, mask);
    report_print_tree(report, 28, 60, as_json);
}
