/* All that a check has gathered. The judge makes the report from this alone. */
#pragma once

#include "check/judge/readings.h"
#include "check/judge/request.h"
#include "sources/nvidia/loads/arithmetic.h"
#include "sources/nvidia/loads/copies.h"

/* What a child found. Plain data: it crosses a socket. */
struct load_outcome {
    struct reason why; /* STATUS_OK if the test ran to its end */
    struct cuda_device_facts device;
    union {
        struct memory_result memory;
        struct arithmetic_result arithmetic;
        struct sustained_result sustained;
        struct copy_result copies;
    };
};

/* One run of a child. */
struct load_attempt {
    enum load_state {
        ATTEMPT_NOT_MADE,
        ATTEMPT_ANSWERED,
        ATTEMPT_HUNG, /* this and those below have a sentence in outcome.why */
        ATTEMPT_DIED,
        ATTEMPT_NOT_STARTED,
        ATTEMPT_CROWDED_OUT, /* another process began to use the GPU */
        ATTEMPT_STOPPED,
    } state;
    bool has_opened; /* a context on the GPU */
    struct load_outcome outcome;
};

struct test_evidence {
    struct load_attempt attempt; /* the last; of the peer test's, only `pairs` counts */
    struct observation seen;
    double seconds;
    bool was_alone;   /* no other GPU was under load meanwhile */
    bool was_watched; /* the driver's counts were read again after it */
};

/* The port that the GPU's PCIe link leads to. All 0 if it is hidden, or is a hypervisor's. */
struct upstream_port {
    unsigned lanes, max_lanes, max_generation;
};

struct gpu_evidence {
    struct doc_card card; /* with its health at the start */
    const char *serial;
    bool is_chosen;
    bool is_readable; /* the engine could read it at the start */
    bool is_withheld; /* this process may not open its device file */
    bool is_claimed;  /* by another check */
    text_array exempt_causes;
    struct upstream_port port;
    struct gpu_readings first, latest;
    struct test_evidence tests[CHECK_TEST_COUNT]; /* the software test's has what no other saw */
};

struct peer_pair {
    size_t from, to; /* positions among the GPUs; the child ran on the first */
    struct load_attempt attempt;
};

struct node_evidence {
    ARRAY_OF(struct gpu_evidence) gpus; /* also those that were not chosen, to compare with */
    ARRAY_OF(struct peer_pair) pairs;
    struct load_attempt cuda; /* of loading its library */
    text_array nouveau_addresses, cuda_variables;
    const char *why_unlisted; /* the driver's list of GPUs is in doubt; or NULL */
    enum check_ending ending;
};
