/* The report of a check. docs/reference/check.md says what each member means. */
#pragma once

#include "base/optional.h"
#include "model/check.h"

enum {
    CHECK_FORMAT = 1
};

/* In the order in which one outweighs another. Only a finding can be a note. */
enum check_verdict {
    CHECK_NOT_APPLICABLE, /* the hardware has nothing of the kind to test */
    CHECK_NOTE,
    CHECK_PASS,
    CHECK_WARN,
    CHECK_NOT_RUN, /* or not to its end, or with too little evidence to judge it */
    CHECK_FAIL,
    CHECK_VERDICT_COUNT
};

struct check_finding {
    enum check_verdict verdict;
    enum check_cause cause;
    const char *code; /* DCGM's name: the cause's, or a health incident's own */
    const char *text, *remedy;

    /* Where the cause has them. */
    struct optional_integer offset, sm, xid, peer;
    const char *bits; /* in hexadecimal, such as "0x20"; else "" */
    const char *pipe; /* or "" */
};
typedef ARRAY_OF(struct check_finding) check_findings;

/* Each is in its base unit: bytes, bytes or operations a second, watts, hertz, degrees Celsius. */
enum check_quantity {
    MEASURED_MEMORY_TESTED,
    MEASURED_MEMORY_BANDWIDTH,
    MEASURED_SMS,
    MEASURED_RATE,
    MEASURED_PCIE_WIDTH,
    MEASURED_PCIE_GENERATION,
    MEASURED_COPY_IN, /* from the host, or in the peer test from the peer */
    MEASURED_COPY_OUT,
    MEASURED_REPLAYS,
    MEASURED_NVLINKS_UP,
    MEASURED_POWER, /* the mean, once the load has settled */
    MEASURED_PEAK_POWER,
    MEASURED_SM_CLOCK,
    MEASURED_TEMPERATURE,
    MEASURED_MEMORY_TEMPERATURE,
    CHECK_QUANTITY_COUNT
};

/* What an expected value is. */
enum check_basis {
    BASIS_OWN, /* what the GPU says that it has, or allows */
    BASIS_PEAK,
    BASIS_LIMIT,
    BASIS_OTHERS, /* the median of the GPUs like it */
    BASIS_ASKED,  /* the request's */
    CHECK_BASIS_COUNT
};

struct check_measure {
    enum check_quantity quantity;
    const char *of; /* the pipe or the peer; or "" */
    double measured;
    struct optional_real expected;
    enum check_basis basis; /* CHECK_BASIS_COUNT if nothing is expected */
};

/* One moment of the sustained load. */
struct check_moment {
    double seconds; /* since it began */
    struct optional_real power_watts, temperature_celsius, sm_clock_hertz;
    struct optional_integer clock_events;
};
typedef ARRAY_OF(struct check_moment) check_timeline;

struct check_result {
    enum check_test test;
    enum check_verdict verdict;
    double seconds;
    ARRAY_OF(struct check_measure) measures;
    check_timeline timeline;
    check_findings findings; /* any verdict but a pass has one that says why */
    uint64_t unjudged;       /* a bit for each cause that this run could not have failed on */
};

struct check_gpu {
    struct optional_integer gpu; /* unknown for one that the driver does not list */
    const char *uuid, *name, *bus_id, *serial;
    struct optional_integer device_id; /* PCI's, such as 0x2330 */
    enum check_verdict verdict;
    ARRAY_OF(struct check_result) tests; /* each that was asked for, in the order of their enum */
};

struct check_report {
    struct arena arena; /* holds all that the members point to */
    unsigned version;
    bool simulated;
    double time, seconds;
    const char *driver;
    enum check_verdict verdict;
    enum check_ending {
        ENDED_WHOLE,
        ENDED_AT_FAILURE,
        ENDED_AT_TIMEOUT,
        ENDED_CANCELLED,
        ENDED_NO_ENGINE,
        ENDED_NO_GPUS,
        ENDED_BAD_REQUEST,
        CHECK_ENDING_COUNT
    } ending;
    const char *error; /* why it ended early, or ""; if it could not begin, there are no GPUs */
    check_findings findings; /* the software test's, that concern no one GPU */
    ARRAY_OF(struct check_gpu) gpus;
    text_array notes; /* what the run did not cover, and what became of its incidents */

    /* For check_record, and not in the JSON. */
    ARRAY_OF(struct test_outcome) outcomes;
    bool has_state_folder;
};

const char *check_verdict_name(enum check_verdict verdict);
const char *check_quantity_name(enum check_quantity quantity);

/* These return NULL if there is none. */
struct check_result *check_find_result(const struct check_gpu *gpu, enum check_test test);
struct check_measure *check_find_measure(const struct check_result *result,
                                         enum check_quantity quantity);

static inline enum check_verdict check_worse(enum check_verdict a, enum check_verdict b)
{
    return a > b ? a : b;
}
