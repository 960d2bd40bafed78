/*
 * The values of a session's metrics in one sample.
 *
 * CUPTI takes several times as long over a percent of peak of the SMs or the DRAM as over the sum
 * behind it. The percent is that sum over the unit's elapsed cycles, times a constant. So the
 * constant is learned from CUPTI's own answers, and used for as long as they keep confirming it.
 */
#pragma once

#include "sources/nvidia/abi/cupti.h"

enum {
    EVALUATION_CONFIRMATIONS = 8, /* samples with activity that must agree before it is used */
    EVALUATION_CHECK_EVERY = 100  /* samples */
};

/* Gives a value for each name, in the sample at hand. */
typedef enum status evaluate_names(void *sample, const char *const *names, size_t count,
                                   double *values, struct reason *why);

struct evaluation;

/* The names must outlive it. */
struct evaluation *evaluation_new(const char *const *metrics, size_t count, evaluate_names *ask);
void evaluation_free(struct evaluation *evaluation);

enum status evaluation_run(struct evaluation *evaluation, void *sample, double *values,
                           struct reason *why);
