/* doctor's report for people. */
#pragma once

#include "tools/doctor/verdict.h"

void doctor_print_report(const struct doc_status *status, bool collected_here);
