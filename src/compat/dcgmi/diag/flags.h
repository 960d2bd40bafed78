/* The flags of dcgmi diag that say what to run and what to overlook. Mistakes go to `error`. */
#pragma once

#include "compat/dcgmi/diag/plan.h"

bool plan_take_tests(struct diag_plan *plan, const char *text, struct buffer *error);     /* -r */
bool plan_take_gpu_count(struct diag_plan *plan, const char *text, struct buffer *error); /* -n */
bool plan_take_slowdowns(struct diag_plan *plan, const char *text, struct buffer *error);
bool plan_take_ignored_errors(struct diag_plan *plan, const char *text, struct buffer *error);
