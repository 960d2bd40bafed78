/* What the engine says of one GPU: the latest of it, and what happens during a test. */
#pragma once

#include "model/documents/check.h"
#include "model/documents/status.h"

enum check_reading {
    READ_DEVICE_ID,
    READ_MINOR,
    READ_COMPUTE_MODE,
    READ_PERSISTENCE,
    READ_MIG,
    READ_CONFIDENTIAL,
    READ_SM_MHZ,
    READ_SET_SM_MHZ,
    READ_CLOCK_EVENTS,
    READ_MAX_SM_MHZ,
    READ_MEMORY_CELSIUS,
    READ_CELSIUS,
    READ_MAX_MEMORY_CELSIUS,
    READ_MAX_CELSIUS,
    READ_WATTS,
    READ_DEFAULT_WATTS,
    READ_MAX_WATTS,
    READ_FABRIC,
    READ_REPLAYS,
    READ_UTILIZATION,
    READ_MAX_GENERATION,
    READ_MAX_LANES,
    READ_GENERATION,
    READ_LANES,
    READ_USED_MIB,
    READ_C2C_LINKS,
    READ_ECC_MODE,
    READ_CORRECTED,
    READ_UNCORRECTED,
    READ_SOFTWARE_THERMAL_NS,
    READ_HARDWARE_THERMAL_NS,
    READ_POWER_BRAKE_NS,
    READ_LINKS_UP,
    READ_COUNT
};

unsigned reading_field_id(enum check_reading reading);

/* A reading that fails leaves the one before it in place. */
struct gpu_readings {
    struct optional_real of[READ_COUNT];
    int64_t at_ns[READ_COUNT]; /* each was read no earlier than this */
    bool is_unsupported[READ_COUNT];
    bool knows_processes;
    unsigned computing, drawing; /* processes */
    char process[80];            /* names one that computes */

    /* Those that have been seen, so that each counts against one test only. */
    ARRAY_OF(struct doc_xid) xids;
    ARRAY_OF(struct doc_incident) incidents;
};

/* Zeroed, it has seen nothing. */
struct observation {
    double growth[READ_COUNT];
    struct optional_real highest[READ_COUNT];
    unsigned clock_events; /* every bit that was seen */
    unsigned event_samples, slowdown_samples;
    unsigned crowded_samples; /* the latest in a row that showed a process too many */
    bool had_company;         /* some reading showed a process besides the test's own */
    ARRAY_OF(struct doc_xid) xids;
    ARRAY_OF(struct doc_incident) incidents;

    /* Only what was read while the load ran. The sums begin once it has settled. */
    struct optional_real highest_loaded[READ_COUNT];
    double sum[READ_COUNT];
    unsigned samples[READ_COUNT];
    check_timeline timeline;
};

struct load_window {
    int64_t from_ns, settled_ns; /* 0 while no load runs */
    unsigned processes;          /* that may compute on the GPU meanwhile */
    int64_t moment_every_ns;     /* 0 for no timeline */
};

/* Takes the card's Xids and incidents as known. Copies go into the arena. */
void readings_start(struct gpu_readings *readings, const struct doc_card *card,
                    struct arena *arena);

/* Takes a status that was asked for at `asked_ns`, and adds what is new in it to *seen. */
void readings_observe(struct gpu_readings *readings, const struct doc_gpu *status, int64_t asked_ns,
                      const struct load_window *load, struct observation *seen,
                      struct arena *arena);

/* Whether the counts of errors and the clock events, as far as it has any, were read since then. */
bool readings_are_newer(const struct gpu_readings *readings, int64_t since_ns);

static inline bool reads_as(const struct gpu_readings *readings, enum check_reading reading,
                            double value)
{
    return readings->of[reading].known && readings->of[reading].value == value;
}
