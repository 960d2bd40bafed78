/* The health state as it is saved. Times are those of the boot in which it was written. */
#pragma once

#include "model/check.h"
#include "model/health_level.h"
#include "sources/nvidia/xid/backlog.h"
#include "sources/nvidia/xid/catalog.h"
#include "sources/nvidia/xid/ledger_saved.h"

struct saved_incident {
    int xid, instance;
    enum health_level level;
    enum xid_remedy remedy;
    int64_t since_ns, at_ns, until_ns;
    const char *evidence;
};

struct saved_rule {
    int field;
    const char *text; /* which tells the field's rules apart */
    double finding;
    int64_t since_ns, until_ns;
    struct saved_count {
        int64_t at_ns; /* 0 for none */
        double value;
    } count;
};

/* What holds only until the next boot. */
struct saved_boot {
    bool in_log;
    double energy_mj;
    int64_t reset_asked_ns, reset_at_ns, watched_until_ns;
    int64_t links_seen, links_up, links_down_since_ns;
    int64_t missing_since_ns, lost_since_ns, driverless_since_ns, out_until_ns;
    int64_t energy_ns, open_until_ns, unwatched_ns;
    ARRAY_OF(struct saved_incident) xid_incidents;
    ARRAY_OF(struct saved_rule) rules;
    struct saved_ledger xids;
};

struct saved_failure {
    enum check_test test;
    enum check_cause cause;
    int64_t since_wall_ns;
    const char *evidence;
};

struct saved_card {
    const char *uuid, *name, *bus_id;
    bool forgotten, of_earlier_boot;
    ARRAY_OF(struct saved_failure) failed_tests;
    struct saved_boot *this_boot; /* or NULL */
};

struct saved_log {
    struct log_place place;
    bool is_read;
};

struct saved_state {
    struct arena arena; /* holds all that the members point to */
    const char *boot_id, *driver;
    struct saved_log kernel_log;
    ARRAY_OF(struct saved_card) gpus;
    int64_t unnamed_gpus;
    bool has_lost_state;
};

/* What health.json holds. The checksum is that of the state's compact text. */
struct saved_envelope {
    int64_t version, crc32;
    const char *state;
};

extern const struct schema saved_state_schema, saved_envelope_schema;
