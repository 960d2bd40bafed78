#include "model/documents/health.h"

#include "codec/documents.h"
#include "codec/schema.h"

static const char *rule_state_name(enum feed_state state)
{
    return state == RULE_FED ? "fed" : state == RULE_UNSUPPORTED ? "unsupported" : "unknown";
}

const struct enum_names health_level_names = {health_level_name, HEALTH_UNKNOWN + 1,
                                              HEALTH_UNKNOWN};
static const struct enum_names rule_state_names = {rule_state_name, RULE_UNKNOWN + 1, RULE_UNKNOWN};

/* clang-format off */
static const struct schema incident_schema = SCHEMA(
    {ENUM(struct doc_incident, level, health_level_names), .required = true},
    {VALUE(struct doc_incident, system)},
    {VALUE(struct doc_incident, code)},
    {VALUE(struct doc_incident, text)},
    {VALUE(struct doc_incident, evidence)},
    {VALUE(struct doc_incident, age_seconds)},
    {VALUE(struct doc_incident, remedy)},
    {VALUE(struct doc_incident, xid), .omit = true},
    {VALUE(struct doc_incident, instance), .omit = true},
    {VALUE(struct doc_incident, test), .omit = true},
    {VALUE(struct doc_incident, cause), .omit = true},
    {VALUE(struct doc_incident, id), .omit = true});

const struct schema verdict_schema = SCHEMA(
    {ENUM(struct doc_verdict, level, health_level_names), .required = true},
    {OBJECTS(struct doc_verdict, incidents, incident_schema)},
    {POINTER(struct doc_verdict, reason, reason_schema), .omit = true},
    {VALUE(struct doc_verdict, unwatched_seconds), .omit = true});

static const struct schema xid_schema = SCHEMA(
    {VALUE(struct doc_xid, xid)},
    {VALUE(struct doc_xid, count)},
    {VALUE(struct doc_xid, name)},
    {VALUE(struct doc_xid, culprit)},
    {VALUE(struct doc_xid, remedy)});

static const struct schema short_reason_schema = SCHEMA(
    {ENUM(struct doc_reason, status, status_names), .required = true},
    {VALUE(struct doc_reason, text)});

static const struct schema rule_schema = SCHEMA(
    {VALUE(struct doc_rule, field)},
    {VALUE(struct doc_rule, name)},
    {VALUE(struct doc_rule, system)},
    {ENUM(struct doc_rule, state, rule_state_names), .required = true},
    {POINTER(struct doc_rule, reason, short_reason_schema), .omit = true});

const struct schema card_schema = SCHEMA(
    {VALUE(struct doc_card, gpu), .required = true, .max = INT32_MAX},
    {VALUE(struct doc_card, uuid)},
    {VALUE(struct doc_card, name)},
    {VALUE(struct doc_card, bus_id)},
    {OBJECT(struct doc_card, health, verdict_schema)},
    {OBJECTS(struct doc_card, xids, xid_schema)});

static const struct schema instance_schema = SCHEMA(
    {VALUE(struct doc_instance_health, instance)},
    {VALUE(struct doc_instance_health, entity)},
    {OBJECT(struct doc_instance_health, health, verdict_schema)});

static const struct schema checked_card_schema = SCHEMA(
    {.name = "card", .type = &type_object, .schema = &card_schema, .holding = HELD_MERGED},
    {OBJECTS(struct doc_card, rules, rule_schema)},
    {OBJECTS(struct doc_card, instances, instance_schema)});

static const struct schema unlisted_schema = SCHEMA(
    {VALUE(struct doc_card, uuid)},
    {VALUE(struct doc_card, name)},
    {VALUE(struct doc_card, bus_id)},
    {VALUE(struct doc_card, missing)},
    {OBJECT(struct doc_card, health, verdict_schema)},
    {OBJECTS(struct doc_card, xids, xid_schema)});

const struct schema node_health_schema = SCHEMA(
    {ENUM(struct doc_node_health, level, health_level_names), .required = true},
    {VALUE(struct doc_node_health, gpus_expected)},
    {OBJECTS(struct doc_node_health, unlisted, unlisted_schema)},
    {VALUE(struct doc_node_health, reads_kernel_log)},
    {VALUE(struct doc_node_health, reads_pci_bus)},
    {VALUE(struct doc_node_health, has_state_folder)},
    {VALUE(struct doc_node_health, simulator), .omit = true},
    {POINTER(struct doc_node_health, reason, reason_schema), .omit = true});

const struct schema health_schema = SCHEMA(
    {VALUE(struct doc_health, version)},
    {VALUE(struct doc_health, simulated)},
    {VALUE(struct doc_health, time)},
    {MERGED(struct doc_health, node, node_health_schema)},
    {OBJECTS(struct doc_health, troubles, trouble_schema)},
    {OBJECTS(struct doc_health, gpus, checked_card_schema)});

const struct schema health_check_schema = SCHEMA(
    {MERGED(struct doc_health_check, health, health_schema)},
    {VALUE(struct doc_health_check, engine)},
    {VALUES(struct doc_health_check, not_seen)});

const struct schema failed_health_check_schema = SCHEMA(
    {VALUE(struct doc_health_check, health.version)},
    {ENUM(struct doc_health_check, health.node.level, health_level_names)},
    {POINTER(struct doc_health_check, health.node.reason, short_reason_schema)},
    {OBJECTS(struct doc_health_check, health.gpus, checked_card_schema)},
    {OBJECTS(struct doc_health_check, health.node.unlisted, unlisted_schema)});
/* clang-format on */
