/* What the files of this folder share. */
#pragma once

#include "tools/report/json/json.h"

enum {
    REPORT_JSON_VERSION = 1
};

static inline json_t *number_json(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

static inline json_t *seconds_json(double ns)
{
    return number_json(ns / 1e9);
}

json_t *throughput_json(const struct throughput *throughput);

/* Each gives some of a summary's keys. */
json_t *time_json(const struct run_analysis *analysis);
json_t *program_json(const struct summary *summary);
