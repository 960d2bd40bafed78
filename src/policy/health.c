#include "policy/health.h"

#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "fields/field.h"
#include "policy/health_evidence.h"

struct health {
    struct xid_evidence xids;
    struct value_evidence values;
    bool lost;
    bool unresponsive;
    bool driverless;
    bool recovery_asked;
};

struct health *health_new(void)
{
    return xcalloc(1, sizeof(struct health));
}

void health_free(struct health *health)
{
    if (health)
        xid_evidence_clear(&health->xids, 0);
    free(health);
}

void health_note_xid(struct health *health, const struct xid *xid)
{
    xid_evidence_note(&health->xids, xid);
}

void health_note_value(struct health *health, unsigned field_id, double value, int64_t now_ns)
{
    if (!isfinite(value))
        return;
    if (field_id == FIELD_RECOVERY_ACTION) {
        if (health->recovery_asked && value == 0)
            xid_evidence_clear(&health->xids, now_ns);
        health->recovery_asked = value != 0;
    }
    value_evidence_note(&health->values, field_id, value, now_ns);
}

/* A failed reading cures nothing, so only a field that is gone for good is forgotten. */
void health_note_missing(struct health *health, unsigned field_id, enum status status)
{
    if (status == STATUS_UNSUPPORTED)
        value_evidence_forget(&health->values, field_id);
    else if (status == STATUS_ERROR || status == STATUS_IMPLAUSIBLE ||
             status == STATUS_NO_PERMISSION)
        value_evidence_note_unreadable(&health->values, field_id);
}

void health_note_unwatched(struct health *health, unsigned field_id)
{
    value_evidence_forget(&health->values, field_id);
}

void health_note_lost(struct health *health, bool lost)
{
    health->lost = lost;
}

void health_note_unresponsive(struct health *health, bool unresponsive)
{
    health->unresponsive = unresponsive;
}

void health_note_driverless(struct health *health, bool driverless)
{
    health->driverless = driverless;
}

void health_note_reset(struct health *health, int64_t now_ns)
{
    xid_evidence_clear(&health->xids, now_ns);
    value_evidence_reset(&health->values);
    health->recovery_asked = false;
}

void health_report_add(struct health_report *report, const struct incident *incident,
                       int64_t until_ns)
{
    size_t at = 0;

    report->changes_at_ns = min_i64(report->changes_at_ns, until_ns);
    while (at < report->count && report->incidents[at].level >= incident->level)
        at++;
    if (at == HEALTH_MAX_INCIDENTS)
        return;
    if (report->count < HEALTH_MAX_INCIDENTS)
        report->count++;
    for (size_t i = report->count - 1; i > at; i--)
        report->incidents[i] = report->incidents[i - 1];
    report->incidents[at] = *incident;
    report->level = report->incidents[0].level;
}

void health_evaluate(const struct health *health, int64_t now_ns, struct health_report *out)
{
    static const struct incident lost = {
        HEALTH_FAILED, SYSTEM_ALL, "DCGM_FR_FALLEN_OFF_BUS", "The driver cannot reach the GPU.",
        "Reboot the machine; if it recurs, check the GPU's seating, power and cooling."};
    static const struct incident unresponsive = {
        HEALTH_WARNING, SYSTEM_DRIVER, "DCGM_FR_UNKNOWN", "Driver calls for the GPU hang or crash.",
        "Read the kernel log; if it lasts, reset the GPU."};
    static const struct incident driverless = {
        HEALTH_WARNING, SYSTEM_DRIVER, "DCGM_FR_UNKNOWN",
        "The driver has gone, or no longer matches its library.",
        "Load the driver again, or reboot after an upgrade."};

    *out = (struct health_report){.changes_at_ns = NEVER};
    if (health->lost)
        health_report_add(out, &lost, NEVER);
    if (health->unresponsive)
        health_report_add(out, &unresponsive, NEVER);
    if (health->driverless)
        health_report_add(out, &driverless, NEVER);
    value_evidence_report(&health->values, now_ns, out);
    xid_evidence_report(&health->xids, now_ns, out);
}

const char *health_system_name(enum health_system system)
{
    static const char *const names[SYSTEM_COUNT] = {
        "PCIE", "NVLINK", "PMU", "MCU", "MEM", "SM", "INFOROM", "THERMAL", "POWER", "DRIVER", "ALL",
    };

    return names[system];
}
