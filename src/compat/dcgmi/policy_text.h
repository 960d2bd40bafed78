/* Policies and notices in DCGM's words, on standard output. */
#pragma once

#include "model/documents/policy.h"

/* One table for all of them, of which there is at least one. */
void policy_print_table(const char *title, const struct doc_policy *policies, size_t count,
                        bool as_json);

void policy_print_notice(const struct doc_notice *notice);
