/* The two kinds of evidence behind judge.h: Xids and field values. Zeroed, each holds none. */
#pragma once

#include "services/health/rules.h"

#define XID_WARNING_LASTS_NS (10 * MINUTE)

enum {
    RISE_SAMPLES = 14,
};

struct xid_record {
    unsigned code;
    enum health_level level;
    enum xid_remedy remedy;
    int scope; /* the one MIG instance that it has hit, or XID_WHOLE_GPU */
    int64_t since_ns, at_ns, until_ns;
    int64_t nonfatal_until_ns; /* until then, a report with no line is the nonfatal one again */
    bool has_line;
    char evidence[sizeof((struct incident){0}.evidence)];
};

struct xid_evidence {
    struct xid_record *records;
    size_t count;
    int64_t reset_at_ns;
};

struct rule_state {
    double value, addend;
    double finding; /* the value, growth or links that make the rule hold */
    int64_t since_ns, holds_until_ns;
    int64_t read_ns;
    bool has_rate; /* a counter has been read twice, or has never left zero */
    struct rise_sample {
        int64_t at_ns;
        double value;
    } samples[RISE_SAMPLES];
    size_t samples_taken;
};

/* A link also goes down when MIG is turned on at its other end, or when that GPU is lost. */
enum link_verdict {
    LINKS_UP,
    LINKS_IN_DOUBT, /* until the other GPUs have been looked at */
    LINKS_EXCUSED,
    LINKS_DOWN,
};

struct link_evidence {
    uint32_t seen, up;
    enum link_verdict verdict;
    int64_t since_ns; /* of the verdict */
};

struct value_evidence {
    struct rule_state rules[RULE_COUNT];
    struct link_evidence links;
    unsigned pcie_generation, pcie_lanes; /* 0 if not known */
    double replay_allowance;              /* that of the fastest link of the last minute */
    int64_t allowance_ns;
};

/* Those that return a bool say whether an incident has opened, changed or ended. */
bool xid_evidence_note(struct xid_evidence *evidence, const struct xid *xid);
struct xid_record *xid_evidence_record(struct xid_evidence *evidence, unsigned code); /* or adds */
void xid_evidence_clear(struct xid_evidence *evidence, int64_t until_ns);
void xid_evidence_reset(struct xid_evidence *evidence, int64_t at_ns);
size_t xid_evidence_count_lasting(const struct xid_evidence *evidence);
void xid_evidence_report(const struct xid_evidence *evidence, int64_t now_ns,
                         struct health_report *report);

bool value_evidence_note(struct value_evidence *evidence, unsigned field_id, double value,
                         int64_t now_ns);
bool value_evidence_note_unreadable(struct value_evidence *evidence, unsigned field_id,
                                    bool is_error, int64_t now_ns);
void value_evidence_reset(struct value_evidence *evidence, int64_t at_ns);
void value_evidence_clear(struct value_evidence *evidence);
void value_evidence_report(const struct value_evidence *evidence, int64_t now_ns,
                           struct health_report *report);

/* Whether a rule on the field's growth still needs a second reading. */
bool value_evidence_lacks_rate(const struct value_evidence *evidence, unsigned field_id);

void link_evidence_judge(struct link_evidence *links, enum link_verdict verdict, int64_t now_ns);
void link_evidence_accept(
    struct link_evidence *links); /* the links that are up are all there are */
