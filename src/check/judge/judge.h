/* Turns evidence into verdicts. Pure: it reads no clock and does no I/O. */
#pragma once

#include "base/buffer.h"
#include "check/judge/evidence.h"

struct check_case {
    const struct check_request *request;
    const struct node_evidence *node;
    struct arena *arena; /* for the results */
};

struct check_result judge_test(const struct check_case *of, const struct gpu_evidence *gpu,
                               enum check_test test);

/* Whether the GPU is in use by others, by these readings. Says how in *why, unless that is NULL. */
bool judge_is_busy(const struct gpu_readings *readings, struct buffer *why);

/* Whether the test may be started on the GPU, after what its earlier tests have shown. */
bool judge_may_load(const struct check_case *of, const struct gpu_evidence *gpu,
                    enum check_test test);

/* A short test that was slow beside other GPUs' tests must be slow alone too, for that to count. */
bool judge_wants_repeat(const struct check_case *of, const struct gpu_evidence *gpu,
                        enum check_test test);

struct check_gpu judge_identity(struct arena *arena, const struct gpu_evidence *gpu);

/* Adds the chosen GPUs, the node's findings and the verdict. Nothing in them points elsewhere. */
void judge_node(const struct check_request *request, const struct node_evidence *node,
                struct check_report *report);

/* What the node should remember of a GPU: its failures, and the passes that end an incident. */
size_t judge_outcomes(const struct check_gpu *gpu, const struct doc_verdict *health,
                      struct test_outcome outcomes[CHECK_TEST_COUNT]);
