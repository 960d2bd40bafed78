/* What limits the work, and what could be done about it. docs/guides/reports.md gives the rules. */
#pragma once

#include "analysis/analysis.h"

/* Each fills in its part of the analysis from the others. */
void verdict_reach(struct run_analysis *analysis);
void findings_gather(struct run_analysis *analysis);
