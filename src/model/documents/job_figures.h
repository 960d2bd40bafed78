/* Summing up the GPUs and instances of a job's report, as DCGM's statistics do. */
#pragma once

#include "model/documents/job.h"

enum figure_kind {
    FIGURE_MAIN, /* the mean, the joules, the count or the share */
    FIGURE_MAX,
    FIGURE_MIN,
};

enum combination {
    COMBINE_SUM,
    COMBINE_MEAN,
    COMBINE_MAX,
};

/*
 * STATUS_OK if they have a figure. Those that lack the measure are left out, but one that has it
 * and was not measured gives STATUS_NO_PERMISSION or STATUS_ERROR.
 */
enum status job_measure_status(const doc_usages *usages, enum measure_row row);
double job_figure(const doc_usages *usages, enum measure_row row, enum figure_kind figure,
                  enum combination combination);

/* Empty for NULL, or if they were not measured. */
const struct doc_job_processes *job_processes(const struct doc_usage *usage);
const struct doc_job_process *job_find_process(const struct doc_usage *usage, int64_t pid);

/* The GPUs, and those of the group's instances that none of the others includes. */
doc_usages job_distinct_usages(const struct doc_job *report, struct arena *arena);
