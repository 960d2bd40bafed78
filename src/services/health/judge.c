#include "services/health/judge.h"

#include "model/fields/field.h"

#include <math.h>
#include <stdlib.h>

void health_free_evidence(struct health *health)
{
    free(health->xids.records);
    *health = (struct health){0};
}

bool health_note_xid(struct health *health, const struct xid *xid)
{
    return xid_evidence_note(&health->xids, xid);
}

/* A request to stop peer traffic also ends, but without a reset. */
static bool follow_recovery_action(struct health *health, double action, int64_t now_ns)
{
    const struct rule *rule = health_rule_for_action(action);
    int64_t asked_ns = health->reset_asked_ns;

    /* An Xid since the request was last seen may have come after the reset. */
    if (rule == NULL && asked_ns != 0)
        health_note_reset(health, asked_ns);
    else if (rule != NULL && rule->level == HEALTH_FAILED)
        health->reset_asked_ns = now_ns;
    return (health->reset_asked_ns != 0) != (asked_ns != 0);
}

bool health_note_value(struct health *health, unsigned field_id, double value, int64_t now_ns)
{
    if (!isfinite(value))
        return false;
    bool changed =
        field_id == FIELD_RECOVERY_ACTION && follow_recovery_action(health, value, now_ns);
    return value_evidence_note(&health->values, field_id, value, now_ns) || changed;
}

/* A reading that fails or is refused cures nothing. */
bool health_note_missing(struct health *health, unsigned field_id, enum status status,
                         int64_t now_ns)
{
    return value_evidence_note_unreadable(
        &health->values, field_id, status == STATUS_ERROR || status == STATUS_IMPLAUSIBLE, now_ns);
}

void health_note_reset(struct health *health, int64_t at_ns)
{
    xid_evidence_reset(&health->xids, at_ns);
    value_evidence_reset(&health->values, at_ns);
    if (health->reset_asked_ns <= at_ns)
        health->reset_asked_ns = 0;
}

void health_note_cleared(struct health *health, int64_t now_ns)
{
    xid_evidence_clear(&health->xids, now_ns);
    value_evidence_clear(&health->values);
}

void health_evaluate(const struct health *health, int64_t now_ns, struct health_report *out)
{
    *out = (struct health_report){.changes_at_ns = NEVER};
    value_evidence_report(&health->values, now_ns, out);
    xid_evidence_report(&health->xids, now_ns, out);
}
