/* A job's report as dcgmi's tables. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

void stats_print_job(const json_t *report, bool per_gpu);

/* The heading, and a table for each GPU on which the job saw the process. */
void stats_print_process(const json_t *report, json_int_t pid);
