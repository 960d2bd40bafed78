/* What Xids say about a GPU. Each code has a record of its own, so none hides another. */
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "policy/health_evidence.h"
#include "xid/catalog.h"

#define WARNING_LASTS_NS (600 * SECOND)
#define PAIRING_NS (XID_PAIRING_SECONDS * SECOND)

enum {
    XID_REPAIR_PENDING = 63,
    XID_RECOVERY_ACTION = 154,
};

struct xid_record {
    unsigned code;
    enum health_level level;
    enum xid_remedy remedy;
    int64_t at_ns;
    int64_t nonfatal_until_ns; /* until then, a report with no line is the nonfatal one again */
};

/* Where DCGM's clients look for an Xid. The rest are GPU-wide. */
static const struct filing {
    unsigned first, last;
    enum health_system system;
    const char *code;
} filings[] = {
    {54, 54, SYSTEM_POWER, "DCGM_FR_XID_ERROR"},
    {63, 63, SYSTEM_MEMORY, "DCGM_FR_PENDING_PAGE_RETIREMENTS"},
    {64, 64, SYSTEM_MEMORY, "DCGM_FR_ROW_REMAP_FAILURE"},
    {79, 79, SYSTEM_ALL, "DCGM_FR_FALLEN_OFF_BUS"},
    {92, 92, SYSTEM_MEMORY, "DCGM_FR_XID_ERROR"},
    {94, 94, SYSTEM_ALL, "DCGM_FR_CONTAINED_ERROR"},
    {95, 95, SYSTEM_ALL, "DCGM_FR_UNCONTAINED_ERROR"},
    {121, 121, SYSTEM_NVLINK, "DCGM_FR_XID_ERROR"},
    {136, 136, SYSTEM_NVLINK, "DCGM_FR_XID_ERROR"},
    {144, 150, SYSTEM_NVLINK, "DCGM_FR_XID_ERROR"},
    {154, 154, SYSTEM_DRIVER, "DCGM_FR_XID_ERROR"},
    {155, 155, SYSTEM_NVLINK, "DCGM_FR_XID_ERROR"},
    {163, 165, SYSTEM_POWER, "DCGM_FR_XID_ERROR"},
    {167, 167, SYSTEM_PCIE, "DCGM_FR_XID_ERROR"},
    {176, 176, SYSTEM_PCIE, "DCGM_FR_XID_ERROR"},
};

static struct filing filing_of(unsigned code)
{
    for (size_t i = 0; i < ARRAY_LEN(filings); i++)
        if (code >= filings[i].first && code <= filings[i].last)
            return filings[i];
    return (struct filing){.system = SYSTEM_ALL, .code = "DCGM_FR_XID_ERROR"};
}

/* Codes outside the catalog share one record, which bounds the memory. */
static struct xid_record *record_for(struct xid_evidence *evidence, unsigned code)
{
    for (size_t i = 0; i < evidence->count; i++) {
        struct xid_record *record = &evidence->records[i];
        if (record->code == code || (!xid_is_known(code) && !xid_is_known(record->code))) {
            record->code = code;
            return record;
        }
    }
    evidence->records = xrealloc(evidence->records, evidence->count + 1, sizeof(struct xid_record));
    evidence->records[evidence->count] = (struct xid_record){.code = code};
    return &evidence->records[evidence->count++];
}

static void set_verdict(struct xid_record *record, const struct xid *xid, enum health_level level,
                        enum xid_remedy remedy)
{
    record->level = level;
    record->remedy = remedy;
    record->at_ns = max_i64(record->at_ns, xid->at_ns);
}

static void judge_by_catalog(struct xid_record *record, const struct xid *xid)
{
    const struct xid_kind *kind = xid_kind(xid->code);
    bool needs_operator = kind->remedy == REMEDY_RESET || kind->remedy == REMEDY_REBOOT ||
                          kind->remedy == REMEDY_SERVICE;

    if (xid->code == XID_REPAIR_PENDING)
        set_verdict(record, xid, HEALTH_WARNING, REMEDY_RESET);
    else if (kind->culprit != CULPRIT_APPLICATION && kind->culprit != CULPRIT_NOBODY)
        set_verdict(record, xid, needs_operator ? HEALTH_FAILED : HEALTH_WARNING, kind->remedy);
}

/* NVML's report has no severity, and may come before the log's line or after it. */
static void judge_by_severity(struct xid_record *record, const struct xid *xid)
{
    if (record->level == HEALTH_FAILED)
        return;
    switch (xid_severity(xid)) {
    case SEVERITY_FATAL:
        set_verdict(record, xid, HEALTH_FAILED, REMEDY_RESET);
        break;
    case SEVERITY_NONFATAL:
        record->nonfatal_until_ns = xid->at_ns + PAIRING_NS;
        if (xid->at_ns - record->at_ns <= PAIRING_NS)
            record->level = HEALTH_WELL;
        break;
    case SEVERITY_UNSTATED:
        if (xid->at_ns >= record->nonfatal_until_ns)
            set_verdict(record, xid, HEALTH_WARNING, REMEDY_INVESTIGATE);
        break;
    }
}

static void judge_by_recovery_action(struct xid_record *record, const struct xid *xid)
{
    switch (xid_recovery_action(xid)) {
    case -1:
        break;
    case 0:
        set_verdict(record, xid, HEALTH_WELL, REMEDY_NONE);
        break;
    case 1:
    case 4:
        set_verdict(record, xid, HEALTH_FAILED, REMEDY_RESET);
        break;
    case 2:
        set_verdict(record, xid, HEALTH_FAILED, REMEDY_REBOOT);
        break;
    default:
        if (record->level != HEALTH_FAILED)
            set_verdict(record, xid, HEALTH_WARNING, REMEDY_INVESTIGATE);
    }
}

void xid_evidence_note(struct xid_evidence *evidence, const struct xid *xid)
{
    if (xid->at_ns < evidence->reset_at_ns)
        return;
    struct xid_record *record = record_for(evidence, xid->code);
    if (xid_has_severity(xid->code))
        judge_by_severity(record, xid);
    else if (xid->code == XID_RECOVERY_ACTION)
        judge_by_recovery_action(record, xid);
    else
        judge_by_catalog(record, xid);
}

void xid_evidence_clear(struct xid_evidence *evidence, int64_t now_ns)
{
    free(evidence->records);
    *evidence = (struct xid_evidence){.reset_at_ns = now_ns};
}

void xid_evidence_report(const struct xid_evidence *evidence, int64_t now_ns,
                         struct health_report *report)
{
    for (size_t i = 0; i < evidence->count; i++) {
        const struct xid_record *record = &evidence->records[i];
        int64_t until_ns =
            record->level == HEALTH_FAILED ? NEVER : record->at_ns + WARNING_LASTS_NS;
        if (record->level == HEALTH_WELL || now_ns >= until_ns)
            continue;
        struct filing filing = filing_of(record->code);
        struct incident incident = {.level = record->level,
                                    .system = filing.system,
                                    .code = filing.code,
                                    .remedy = xid_remedy_text(record->remedy)};
        snprintf(incident.text, sizeof(incident.text), "Xid %u: %s.", record->code,
                 xid_kind(record->code)->name);
        health_report_add(report, &incident, until_ns);
    }
}
