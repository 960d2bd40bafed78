#include "outputs/status/health_json.h"

#include "base/trouble.h"
#include "codec/json_text.h"
#include "outputs/status/reason_json.h"

static json_t *incident_json(const struct incident *incident)
{
    json_t *json = json_pack(
        "{ss ss so so so so so}", "level", health_level_name(incident->level), "system",
        health_system_name(incident->system), "code", json_text(incident->code), "text",
        json_text(incident->text), "evidence", json_text(incident->evidence), "age_seconds",
        seconds_json(clock_now_ns() - incident->since_ns), "remedy", json_text(incident->remedy));

    if (incident->xid != 0)
        json_object_set_new(json, "xid", json_integer(incident->xid));
    if (incident->in_instance)
        json_object_set_new(json, "instance", json_integer(incident->instance));
    return json;
}

json_t *health_json(const struct health_report *report, const struct gpu *gpu)
{
    json_t *incidents = json_array();
    json_t *json =
        json_pack("{ss so}", "level", health_level_name(report->level), "incidents", incidents);

    for (size_t i = 0; i < report->count; i++)
        json_array_append_new(incidents, incident_json(&report->incidents[i]));
    if (report->why_unknown != NULL)
        json_object_set_new(json, "reason",
                            reason_json(report->why_unknown, SOURCE_NVML, gpu, NULL));
    if (report->unwatched_ns >= UNWATCHED_WORTH_STATING_NS)
        json_object_set_new(json, "unwatched_seconds", seconds_json(report->unwatched_ns));
    return json;
}

/* An open incident knows more than the catalog, and one that has ended needs no remedy. */
static const char *remedy_of(unsigned code, const struct health_report *report)
{
    enum xid_remedy remedy = xid_kind(code)->remedy;

    for (size_t i = 0; i < report->count; i++) {
        if (report->incidents[i].xid == code)
            return report->incidents[i].remedy;
    }
    bool needed_operator = remedy == REMEDY_RESET || xid_remedy_is_beyond_reset(remedy);
    return needed_operator && report->count < HEALTH_MAX_INCIDENTS ? "Nothing: it has been cleared."
                                                                   : xid_remedy_text(remedy);
}

json_t *xids_json(const struct xid_ledger *ledger, const struct health_report *report)
{
    const struct xid_tally *tallies;
    size_t count = xid_ledger_tallies(ledger, &tallies);
    json_t *xids = json_array();

    for (size_t i = 0; i < count; i++) {
        const struct xid_kind *kind = xid_kind(tallies[i].code);
        json_array_append_new(
            xids, json_pack("{sI sI so ss ss}", "xid", (json_int_t)tallies[i].code, "count",
                            (json_int_t)tallies[i].total, "name", json_text(kind->name), "culprit",
                            xid_culprit_name(kind->culprit), "remedy",
                            remedy_of(tallies[i].code, report)));
    }
    return xids;
}

static json_t *unlisted_json(const struct engine *engine)
{
    json_t *list = json_array();
    struct unlisted_gpu gpu;

    for (size_t cursor = 0; health_next_unlisted(engine, &cursor, &gpu);)
        json_array_append_new(list, json_pack("{so so so sb so so}", "uuid", json_text(gpu.uuid),
                                              "name", json_text(gpu.name), "bus_id",
                                              json_text(gpu.bus_id), "missing", gpu.is_missing,
                                              "health", health_json(&gpu.report, NULL), "xids",
                                              xids_json(gpu.xids, &gpu.report)));
    return list;
}

json_t *node_health_json(const struct engine *engine)
{
    struct node_health node;

    health_of_node(engine, NULL, &node);
    json_t *json = json_pack("{ss si so sb sb sb}", "level", health_level_name(node.level),
                             "gpus_expected", (int)node.expected, "unlisted", unlisted_json(engine),
                             "reads_kernel_log", node.reads_kernel_log, "reads_pci_bus",
                             node.reads_pci_bus, "has_state_folder", node.has_state_folder);
    if (node.why_unknown != NULL)
        json_object_set_new(json, "reason", reason_json(node.why_unknown, SOURCE_NVML, NULL, NULL));
    return json;
}

json_t *troubles_json(void)
{
    json_t *list = json_array();
    char text[TROUBLE_TEXT_SIZE];

    for (enum trouble trouble = 0; trouble < TROUBLE_COUNT; trouble++) {
        if (trouble_get(trouble, text))
            json_array_append_new(
                list, json_pack("{ss so}", "part", trouble_name(trouble), "text", json_text(text)));
    }
    return list;
}

static json_t *rules_json(const struct gpu *gpu)
{
    struct health_feed feeds[HEALTH_MAX_FIELDS];
    json_t *rules = json_array();

    for (size_t i = 0, count = health_feeds(gpu, feeds); i < count; i++) {
        const struct health_feed *feed = &feeds[i];
        char name[FIELD_NAME_SIZE];
        field_familiar_name(feed->field, name);
        json_t *rule =
            json_pack("{si so ss ss}", "field", (int)feed->field->id, "name", json_text(name),
                      "system", health_system_name(feed->system), "state",
                      feed->status == STATUS_OK            ? "fed"
                      : feed->status == STATUS_UNSUPPORTED ? "unsupported"
                                                           : "unknown");
        if (feed->why != NULL)
            json_object_set_new(rule, "reason",
                                json_pack("{ss so}", "status", status_name(feed->status), "text",
                                          json_text(feed->why->text)));
        json_array_append_new(rules, rule);
    }
    return rules;
}

json_t *health_document_json(const struct engine *engine, int64_t since_ns)
{
    json_t *node = node_health_json(engine);
    enum health_level level = health_level_of(member_text(node, "level"));
    json_t *gpus = json_array();
    json_t *document =
        json_pack("{si sb so}", "version", HEALTH_FORMAT, "simulated",
                  engine_settings(engine)->simulated, "time", seconds_json(clock_wall_ns()));

    FOR_EACH_GPU(gpu, engine) {
        const struct identity *identity = &gpu->monitor.identity;
        struct health_report report;
        health_of_gpu_since(gpu, since_ns, &report);
        level = health_worse(level, report.level);
        json_array_append_new(
            gpus,
            json_pack("{si so so so so so so}", "gpu", (int)gpu->id, "uuid",
                      json_text(identity->uuid), "name", json_text(identity->name), "bus_id",
                      json_text(identity->bus_id), "health", health_json(&report, gpu), "xids",
                      xids_json(health_xids(gpu), &report), "rules", rules_json(gpu)));
    }
    json_object_update_new(document, node);
    json_object_set_new(document, "level", json_string(health_level_name(level)));
    json_object_set_new(document, "troubles", troubles_json());
    json_object_set_new(document, "gpus", gpus);
    return document;
}
