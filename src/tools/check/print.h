/* A check's report, for people. */
#pragma once

#include "model/documents/check.h"

void check_print(const struct check_report *report);

const char *verdict_word(enum check_verdict verdict); /* "pass", "FAIL", "not run" */
