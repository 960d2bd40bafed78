/* What the judge's files share. */
#pragma once

#include "check/judge/judge.h"

#include <string.h>

#define GIGA 1e9

/* One test of one GPU. */
struct judging {
    const struct check_request *request;
    const struct node_evidence *node;
    const struct gpu_evidence *gpu;
    const struct test_evidence *test;
    struct arena *arena;
    struct check_result result;
    bool is_incomplete; /* so that it cannot pass, whatever is ignored */
    bool wants_repeat;
};

/* findings.c. The address holds until the next finding. */
struct check_finding *add_finding(struct judging *j, enum check_verdict verdict,
                                  enum check_cause cause, const char *format, ...)
    PRINTF_LIKE(4, 5);
void add_incident(struct judging *j, const struct doc_incident *incident);
void add_measure(struct judging *j, enum check_quantity quantity, const char *of, double measured,
                 enum check_basis basis, double expected); /* with 0, nothing is expected */
void leave_unjudged(struct judging *j, enum check_cause cause);
enum check_verdict settle_findings(check_findings *findings, const text_array *exempt_causes);
enum check_cause cause_named(const char *name);

/* speed.c */
struct speed {
    const char *what, *unit;
    double per_unit;
    double (*read)(const struct load_outcome *outcome);
};

/* The median of the like GPUs that ran this test undisturbed, or 0. */
double speed_of_others(const struct judging *j, const struct speed *speed, size_t *count);

/* For a finding that a speed is low: the verdict that the conditions of the test allow. */
enum check_verdict speed_verdict(struct judging *j, enum check_verdict verdict);

/* Against the request's `least` if that is not 0, and against the like GPUs. */
void judge_speed(struct judging *j, const struct speed *speed, double least, enum check_cause low);
bool is_shared(const struct gpu_evidence *gpu, enum check_test test);
bool is_same_model(const struct gpu_evidence *a, const struct gpu_evidence *b);
bool has_lowered_power(const struct gpu_evidence *gpu);
bool has_set_clocks(const struct gpu_evidence *gpu, enum check_test test);

/* obstacles.c: these add a finding if they return true. */
bool judge_obstacle(struct judging *j);
bool judge_failed_attempt(struct judging *j, const struct load_attempt *attempt);

/* judge.c */
bool result_ends_incident(const struct check_result *result, const struct doc_incident *incident);

/* The tests. */
void judge_software(struct judging *j);
void judge_node_software(struct judging *j);
void judge_memory(struct judging *j);
void judge_arithmetic(struct judging *j);
void judge_sustained(struct judging *j);
void judge_pcie(struct judging *j);
void judge_peer(struct judging *j);
void judge_nvlink(struct judging *j);

/* memory.c, for copies too. `what` is the subject of the sentence. */
struct check_finding *add_wrong_words(struct judging *j, enum check_cause cause, const char *what,
                                      const struct wrong_words *wrong);

/* meanwhile.c: what the driver reported during the test. */
void judge_meanwhile(struct judging *j);

static inline bool is_of_nvlink(const struct doc_incident *incident)
{
    return strcmp(incident->system, "NVLINK") == 0 && incident->test[0] == '\0';
}
