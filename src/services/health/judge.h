/* The one judge of a GPU's evidence: Xids and field values. Pure: it is told the time. */
#pragma once

#include "services/health/evidence.h"

/* Starts zeroed; health_free_evidence ends it. */
struct health {
    struct xid_evidence xids;
    struct value_evidence values;
    int64_t reset_asked_ns; /* when field 1523 last asked for one; 0 once there has been one */
};

void health_free_evidence(struct health *health);

/* Each returns whether an incident has opened, changed or ended. */
bool health_note_xid(struct health *health, const struct xid *xid);
bool health_note_value(struct health *health, unsigned field_id, double value, int64_t now_ns);
bool health_note_missing(struct health *health, unsigned field_id, enum status status,
                         int64_t now_ns);

/* The GPU has been reset, or the driver reloaded: what that cures is over up to then. */
void health_note_reset(struct health *health, int64_t at_ns);

/* An operator's word. Only what the latest readings still show stays. */
void health_note_cleared(struct health *health, int64_t now_ns);

/* Fills in the incidents, and the level that follows from them. */
void health_evaluate(const struct health *health, int64_t now_ns, struct health_report *out);
