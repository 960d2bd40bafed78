/* docs/reference/health.md describes the form. Earlier files may lack the rows with `omit`. */
#include "codec/documents.h"
#include "codec/schema.h"
#include "services/health/saved.h"

static const char *const places[] = {
    [PLACE_NONE] = "none", [PLACE_KMSG] = "kmsg", [PLACE_FILE] = "file"};

static const char *const remedies[REMEDY_COUNT] = {
    [REMEDY_INVESTIGATE] = "investigate", [REMEDY_NONE] = "none",
    [REMEDY_RESTART_JOB] = "restart_job", [REMEDY_COOL] = "cool",
    [REMEDY_CHECK_POWER] = "check_power", [REMEDY_RESET] = "reset",
    [REMEDY_REBOOT] = "reboot",           [REMEDY_SERVICE] = "service",
    [REMEDY_RESET_BUS] = "reset_bus",     [REMEDY_RECOVER_IMEX] = "recover_imex",
    [REMEDY_ASK_DRIVER] = "ask_driver"};

static const char *place_name(unsigned kind)
{
    return places[kind];
}

static const char *remedy_name(unsigned remedy)
{
    return remedies[remedy];
}

static const struct enum_names place_names = {place_name, PLACE_FILE + 1, PLACE_FILE + 1};
static const struct enum_names remedy_names = {remedy_name, REMEDY_COUNT, REMEDY_COUNT};

/* clang-format off */
static const struct schema incident_schema = SCHEMA(
    {VALUE(struct saved_incident, xid), .max = INT32_MAX},
    {VALUE(struct saved_incident, instance), .min = XID_WHOLE_GPU, .max = INT32_MAX},
    {ENUM(struct saved_incident, level, health_level_names), .required = true},
    {ENUM(struct saved_incident, remedy, remedy_names), .required = true},
    {VALUE(struct saved_incident, since_ns)},
    {VALUE(struct saved_incident, at_ns)},
    {VALUE(struct saved_incident, until_ns)},
    {VALUE(struct saved_incident, evidence), .required = true, .verbatim = true});

static const struct schema count_schema = SCHEMA(
    {VALUE(struct saved_count, at_ns)},
    {VALUE(struct saved_count, value)});

static const struct schema rule_schema = SCHEMA(
    {VALUE(struct saved_rule, field)},
    {VALUE(struct saved_rule, text), .required = true, .verbatim = true},
    {VALUE(struct saved_rule, finding)},
    {VALUE(struct saved_rule, since_ns)},
    {VALUE(struct saved_rule, until_ns)},
    {CUSTOM(struct saved_rule, count, &type_tuple), .schema = &count_schema, .omit = true});

static const struct schema boot_schema = SCHEMA(
    {VALUE(struct saved_boot, in_log), .required = true},
    {VALUE(struct saved_boot, reset_asked_ns)},
    {VALUE(struct saved_boot, energy_mj)},
    {VALUE(struct saved_boot, watched_until_ns)},
    {VALUE(struct saved_boot, reset_at_ns)},
    {VALUE(struct saved_boot, links_seen)},
    {VALUE(struct saved_boot, links_up)},
    {VALUE(struct saved_boot, links_down_since_ns)},
    {OBJECTS(struct saved_boot, xid_incidents, incident_schema)},
    {OBJECTS(struct saved_boot, rules, rule_schema)},
    {OBJECT(struct saved_boot, xids, saved_ledger_schema), .omit = true},
    {VALUE(struct saved_boot, missing_since_ns), .omit = true},
    {VALUE(struct saved_boot, lost_since_ns), .omit = true},
    {VALUE(struct saved_boot, driverless_since_ns), .omit = true},
    {VALUE(struct saved_boot, out_until_ns), .omit = true},
    {VALUE(struct saved_boot, energy_ns), .omit = true},
    {VALUE(struct saved_boot, open_until_ns), .omit = true},
    {VALUE(struct saved_boot, unwatched_ns), .omit = true});

static const struct schema failure_schema = SCHEMA(
    {ENUM(struct saved_failure, test, check_test_names), .required = true},
    {ENUM(struct saved_failure, cause, check_cause_names), .required = true},
    {VALUE(struct saved_failure, since_wall_ns)},
    {VALUE(struct saved_failure, evidence)});

static const struct schema saved_card_schema = SCHEMA(
    {VALUE(struct saved_card, uuid), .required = true, .verbatim = true},
    {VALUE(struct saved_card, name), .required = true, .verbatim = true},
    {VALUE(struct saved_card, bus_id), .required = true, .verbatim = true},
    {VALUE(struct saved_card, forgotten), .required = true},
    {VALUE(struct saved_card, of_earlier_boot), .required = true},
    {OBJECTS(struct saved_card, failed_tests, failure_schema), .omit = true},
    {POINTER(struct saved_card, this_boot, boot_schema)});

static const struct schema log_schema = SCHEMA(
    {ENUM(struct saved_log, place.kind, place_names), .required = true},
    {VALUE(struct saved_log, place.position), .max = INT64_MAX},
    {VALUE(struct saved_log, place.digest)},
    {VALUE(struct saved_log, place.at_ns), .omit = true},
    {VALUE(struct saved_log, place.wall_ns), .omit = true},
    {VALUE(struct saved_log, is_read)});

const struct schema saved_state_schema = SCHEMA(
    {VALUE(struct saved_state, boot_id), .required = true, .verbatim = true},
    {VALUE(struct saved_state, driver), .required = true, .verbatim = true},
    {OBJECT(struct saved_state, kernel_log, log_schema)},
    {OBJECTS(struct saved_state, gpus, saved_card_schema), .required = true},
    {VALUE(struct saved_state, unnamed_gpus), .omit = true},
    {VALUE(struct saved_state, has_lost_state)});

/* The version comes first, so that it is known even if the rest has another form. */
const struct schema saved_envelope_schema = SCHEMA(
    {VALUE(struct saved_envelope, version), .omit = true},
    {VALUE(struct saved_envelope, crc32)},
    {CUSTOM(struct saved_envelope, state, &type_fragment), .required = true});
/* clang-format on */
