/* The tests of a check, and what they can find. The names are public. */
#pragma once

#include "base/util.h"

/* In the order in which they run. */
enum check_test {
    CHECK_SOFTWARE,
    CHECK_MEMORY,
    CHECK_ARITHMETIC,
    CHECK_PCIE,
    CHECK_SUSTAINED,
    CHECK_PATTERNS, /* the memory test's long set of patterns */
    CHECK_PEER,
    CHECK_NVLINK, /* last, so that it judges the links after they have been used */
    CHECK_TEST_COUNT
};

const char *check_test_name(enum check_test test);

enum check_cause {
    /* The node and its software. */
    FOUND_INCIDENT, /* the health service's, with its own code and remedy */
    FOUND_EARLIER_FAILURE,
    FOUND_GPU_COUNT,
    FOUND_NOUVEAU,
    FOUND_NO_CUDA,
    FOUND_NO_ACCESS,
    FOUND_NO_PERSISTENCE,
    FOUND_CUDA_VARIABLE,
    FOUND_DISPLAY,
    FOUND_SETTING, /* a fact that explains a figure, such as a lowered power limit */

    /* Why a test did not run, or does not apply. */
    FOUND_BUSY,
    FOUND_OTHER_CHECK,
    FOUND_MIG,
    FOUND_UNFIT, /* the GPU has failed in a way that makes a load unwise */
    FOUND_NO_EVIDENCE,
    FOUND_CANNOT_RUN,
    FOUND_STOPPED,
    FOUND_NO_HARDWARE,

    /* What a load shows. */
    FOUND_HANG,
    FOUND_CRASH,
    FOUND_CUDA_ERROR,
    FOUND_ALLOCATION,
    FOUND_WRONG_BITS,
    FOUND_WRONG_ADDRESS,
    FOUND_SLOW_MEMORY,
    FOUND_WRONG_RESULT,
    FOUND_SM_UNSEEN,
    FOUND_LOW_RATE,
    FOUND_SLOWER_THAN_OTHERS,
    FOUND_LOW_POWER,
    FOUND_NARROW_LINK,
    FOUND_LOW_GENERATION,
    FOUND_SLOW_COPIES,
    FOUND_WRONG_COPY,
    FOUND_REPLAYS,
    FOUND_NVLINK_DOWN,
    FOUND_WRONG_PEER_COPY,

    /* What the driver reports meanwhile. */
    FOUND_XID,
    FOUND_UNCORRECTED_ECC,
    FOUND_CORRECTED_ECC,
    FOUND_TOO_HOT,
    FOUND_THERMAL_SLOWDOWN,
    FOUND_HARDWARE_SLOWDOWN,
    CHECK_CAUSE_COUNT
};

struct check_cause_row {
    const char *name;
    const char *code; /* DCGM's name for it, such as "DCGM_FR_MEMORY_MISMATCH" */
    const char *remedy;
};

/* What a check tells the node to remember. */
struct test_outcome {
    const char *uuid;
    enum check_test test;
    enum check_cause cause; /* of its failure; CHECK_CAUSE_COUNT for a pass */
    const char *evidence;
};

const struct check_cause_row *check_cause(enum check_cause cause);
const char *check_cause_name(enum check_cause cause);
