/* The parts of a job's report that the record of a running job has too. */
#pragma once

#include "codec/schema.h"

extern const struct schema job_processes_schema, job_xids_schema, job_health_schema,
    job_finding_schema;

/* An array of one pointer for each measure, as an object with the keys of those that are set. */
extern const struct value_type type_by_measure;
#define BY_MEASURE(parent, field, its_schema)                                         \
    AT(parent, field), .size = sizeof(**IN(parent, field)), .type = &type_by_measure, \
                       .schema = &(its_schema)
