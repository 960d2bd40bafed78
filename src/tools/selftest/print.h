/* The self-test's report as text, printed as it grows. */
#pragma once

#include "model/documents/selftest.h"

void selftest_print_gpu(const struct doc_selftest *report);
void selftest_print_source(const char *source);
void selftest_print_checks(const struct doc_source_test *test, size_t first);
void selftest_print_summary(const struct doc_selftest *report);
