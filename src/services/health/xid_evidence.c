/* What Xids say about a GPU. Each code has a record of its own, so none hides another. */
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "services/health/evidence.h"
#include "sources/nvidia/xid/catalog.h"

#define PAIRING_NS (XID_PAIRING_SECONDS * SECOND)

enum {
    XID_REPAIR_PENDING = 63,
    XID_OFF_THE_BUS = 79,
    XID_RECOVERY_ACTION = 154,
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
struct xid_record *xid_evidence_record(struct xid_evidence *evidence, unsigned code)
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

static void describe(struct xid_record *record, const struct xid *xid)
{
    int length = snprintf(record->evidence, sizeof(record->evidence), "%s reported Xid %u",
                          xid->origin == XID_FROM_LOG ? "the kernel log" : "NVML", xid->code);

    record->has_line = xid->origin == XID_FROM_LOG;
    if (xid->detail[0] != '\0')
        snprintf(record->evidence + length, sizeof(record->evidence) - (size_t)length, ": %s",
                 xid->detail);
}

/* What needs an operator lasts until it has had one. */
static void set_verdict(struct xid_record *record, const struct xid *xid, enum health_level level,
                        enum xid_remedy remedy)
{
    bool is_open = record->level != HEALTH_WELL && xid->at_ns < record->until_ns;
    bool lasts =
        level == HEALTH_FAILED || remedy == REMEDY_RESET || xid->code == XID_RECOVERY_ACTION;
    bool is_second_report = xid->at_ns - record->at_ns <= PAIRING_NS && is_open;

    if (!is_open || xid->origin == XID_FROM_LOG || !record->has_line)
        describe(record, xid);
    if (!is_open ||
        (is_second_report && record->since_ns == record->at_ns && record->scope == XID_WHOLE_GPU))
        record->scope = xid_scope(xid);
    else if (record->scope != xid_scope(xid) && (xid->in_instance || !is_second_report))
        record->scope = XID_WHOLE_GPU;
    if (!is_open)
        record->since_ns = xid->at_ns;
    record->level = level;
    record->remedy = remedy;
    record->at_ns = max_i64(record->at_ns, xid->at_ns);
    record->until_ns = lasts ? NEVER : record->at_ns + XID_WARNING_LASTS_NS;
}

static void judge_by_catalog(struct xid_record *record, const struct xid *xid)
{
    const struct xid_kind *kind = xid_kind(xid->code);
    bool needs_operator = kind->remedy == REMEDY_RESET || xid_remedy_is_beyond_reset(kind->remedy);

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
        if (xid->at_ns - record->since_ns <= PAIRING_NS)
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
    int action = xid_recovery_action(xid);
    const struct rule *rule = health_rule_for_action(action);

    if (action == 0)
        set_verdict(record, xid, HEALTH_WELL, REMEDY_NONE);
    else if (rule != NULL && rule->level >= record->level)
        set_verdict(record, xid, rule->level, rule->remedy);
}

bool xid_evidence_note(struct xid_evidence *evidence, const struct xid *xid)
{
    if (xid->at_ns < evidence->reset_at_ns)
        return false;
    struct xid_record *record = xid_evidence_record(evidence, xid->code);
    struct xid_record before = *record;
    if (xid_has_severity(xid->code))
        judge_by_severity(record, xid);
    else if (xid->code == XID_RECOVERY_ACTION)
        judge_by_recovery_action(record, xid);
    else
        judge_by_catalog(record, xid);
    return record->level != before.level || record->since_ns != before.since_ns;
}

/* A GPU that has been reset is on the bus again, however that was done. */
static bool needs_more_than_reset(const struct xid_record *record)
{
    return record->level != HEALTH_WELL && record->code != XID_OFF_THE_BUS &&
           xid_remedy_is_beyond_reset(record->remedy);
}

static void end_records(struct xid_evidence *evidence, int64_t until_ns, bool by_reset)
{
    size_t kept = 0;

    for (size_t i = 0; i < evidence->count; i++) {
        if (evidence->records[i].at_ns > until_ns ||
            (by_reset && needs_more_than_reset(&evidence->records[i])))
            evidence->records[kept++] = evidence->records[i];
    }
    evidence->count = kept;
    evidence->reset_at_ns = max_i64(evidence->reset_at_ns, until_ns);
}

void xid_evidence_clear(struct xid_evidence *evidence, int64_t until_ns)
{
    end_records(evidence, until_ns, false);
}

void xid_evidence_reset(struct xid_evidence *evidence, int64_t at_ns)
{
    end_records(evidence, at_ns, true);
}

size_t xid_evidence_count_lasting(const struct xid_evidence *evidence)
{
    size_t count = 0;

    for (size_t i = 0; i < evidence->count; i++)
        count +=
            evidence->records[i].level != HEALTH_WELL && evidence->records[i].until_ns == NEVER;
    return count;
}

static const char *name_of(const struct xid_record *record)
{
    if (record->code == XID_RECOVERY_ACTION && record->remedy == REMEDY_REBOOT)
        return "driver asks for a reboot";
    if (record->code == XID_RECOVERY_ACTION && record->level == HEALTH_FAILED)
        return "driver asks for a reset";
    return xid_kind(record->code)->name;
}

void xid_evidence_report(const struct xid_evidence *evidence, int64_t now_ns,
                         struct health_report *report)
{
    for (size_t i = 0; i < evidence->count; i++) {
        const struct xid_record *record = &evidence->records[i];
        if (record->level == HEALTH_WELL || now_ns >= record->until_ns)
            continue;
        struct filing filing = filing_of(record->code);
        /* A reset takes the whole GPU, wherever the fault struck. */
        bool in_instance = record->scope != XID_WHOLE_GPU && record->until_ns != NEVER;
        struct incident incident = {.level = record->level,
                                    .system = filing.system,
                                    .code = filing.code,
                                    .remedy = xid_remedy_text(record->remedy),
                                    .is_beyond_reset = needs_more_than_reset(record),
                                    .since_ns = record->since_ns,
                                    .xid = record->code,
                                    .in_instance = in_instance,
                                    .instance = in_instance ? (unsigned)record->scope : 0};
        snprintf(incident.text, sizeof(incident.text), "Xid %u: %s.", record->code,
                 name_of(record));
        TEXT_COPY(incident.evidence, record->evidence);
        health_report_add(report, &incident, record->until_ns);
    }
}
