/* The two kinds of evidence behind health.h: Xids and field values. Zeroed, each holds none. */
#pragma once

#include "policy/health_rules.h"

enum {
    RISE_SAMPLES = 14,
};

struct xid_evidence {
    struct xid_record *records;
    size_t count;
    int64_t reset_at_ns;
};

struct rule_state {
    double value, addend;
    int64_t holds_until_ns;
    struct rise_sample {
        int64_t at_ns;
        double value;
    } samples[RISE_SAMPLES];
    size_t samples_taken;
    uint32_t links_seen;
};

struct value_evidence {
    struct rule_state rules[RULE_COUNT];
    bool mig_is_off;                      /* as opposed to on, or not known */
    unsigned pcie_generation, pcie_lanes; /* 0 if not known */
    double replay_allowance;              /* that of the fastest link of the last minute */
    int64_t allowance_ns;
};

void xid_evidence_note(struct xid_evidence *evidence, const struct xid *xid);
void xid_evidence_clear(struct xid_evidence *evidence, int64_t now_ns); /* frees its memory too */
void xid_evidence_report(const struct xid_evidence *evidence, int64_t now_ns,
                         struct health_report *report);

void value_evidence_note(struct value_evidence *evidence, unsigned field_id, double value,
                         int64_t now_ns);
void value_evidence_note_unreadable(struct value_evidence *evidence, unsigned field_id);
void value_evidence_forget(struct value_evidence *evidence, unsigned field_id);
void value_evidence_reset(struct value_evidence *evidence);
void value_evidence_report(const struct value_evidence *evidence, int64_t now_ns,
                           struct health_report *report);

/* Keeps the worst first, and drops the mildest from a full report. */
void health_report_add(struct health_report *report, const struct incident *incident,
                       int64_t until_ns);
