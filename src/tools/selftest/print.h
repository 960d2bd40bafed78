/* The self-test's report as text, printed as it grows. */
#pragma once

#include <jansson.h>

void selftest_print_gpu(const json_t *report);
void selftest_print_source(const char *source);
void selftest_print_checks(const json_t *checks, size_t first);
void selftest_print_summary(const json_t *report);
