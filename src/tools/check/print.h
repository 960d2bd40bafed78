/* A check's report, for people. */
#pragma once

#include "model/documents/check.h"

void check_print(const struct check_report *report);

const char *verdict_word(enum check_verdict verdict); /* "pass", "FAIL", "not run" */

/* Such as "bandwidth: 2950 GB/s, against 3352 GB/s peak (88%)." */
const char *measure_sentence(struct arena *arena, const struct check_measure *measure);
