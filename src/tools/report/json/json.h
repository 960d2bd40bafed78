/* The documents that `report --json` prints. docs/reference/report-json.md lists their keys. */
#pragma once

#include "tools/report/report.h"

#include <jansson.h>

json_t *report_json(const struct capture_report *report);
json_t *comparison_json(const struct capture_report *report, const struct capture_report *baseline);
