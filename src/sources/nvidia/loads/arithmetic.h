/* The arithmetic test and the sustained load: every SM computes results that the host knows. */
#pragma once

#include "sources/nvidia/loads/device.h"

enum pipe {
    PIPE_FP64,
    PIPE_FP32,
    PIPE_INTEGER,
    PIPE_TENSOR_FP16,
    PIPE_TENSOR_BF16,
    PIPE_TENSOR_TF32,
    PIPE_TENSOR_INT8,
    PIPE_TENSOR_FP8,
    PIPE_TENSOR_FP64,
    PIPE_COUNT
};

const char *pipe_name(enum pipe pipe); /* "fp64", "tensor-bf16" */

enum {
    MAX_WRONG_SMS = 8
};

/* A test input that makes one SM invert a bit of one of its results, in the kernel. */
struct sm_flip {
    bool wanted;
    unsigned sm; /* an id that no SM has is an error */
    enum pipe pipe;
};

struct wrong_sm {
    unsigned sm;              /* %smid */
    uint64_t checked, wrong;  /* checks, each of one of the 32 lanes in one kernel */
    uint64_t expected, found; /* one of the wrong checksums */
};

struct pipe_result {
    struct reason why;  /* STATUS_OK if it ran; STATUS_UNSUPPORTED if the chip lacks the pipe */
    unsigned sms_seen;  /* SMs whose results were checked; all of them is facts.sm_count */
    uint64_t results;   /* numbers that went into the checksums */
    double ops_per_s;   /* a multiply and an add count as two; by the GPU's own timer */
    unsigned wrong_sms; /* the first MAX_WRONG_SMS are listed */
    struct wrong_sm wrong[MAX_WRONG_SMS];
};

struct arithmetic_request {
    int64_t duration_ns; /* for all pipes together; 0: the least that is worth running */
    struct sm_flip flip;
};

struct arithmetic_result {
    struct pipe_result pipes[PIPE_COUNT];
};

enum status load_test_arithmetic(struct load_device *device,
                                 const struct arithmetic_request *request,
                                 struct arithmetic_result *result, struct reason *why);

struct sustained_request {
    int64_t duration_ns;
    struct sm_flip flip; /* its pipe is ignored */
};

struct sustained_result {
    enum pipe pipe; /* tensor-bf16, or on older chips tensor-fp16 or fp32 */
    struct pipe_result checked;
    double busy_seconds;
};

/* It reports progress first when the load has started, and ends early on a wrong result. */
enum status load_test_sustained(struct load_device *device, const struct sustained_request *request,
                                struct sustained_result *result, struct reason *why);
