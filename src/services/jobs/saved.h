/* The kinds of record in the state file, their limits, and the check of what a file holds. */
#pragma once

#include "base/buffer.h"

#include <jansson.h>

#define KIND_RUNNING "running_job"
#define KIND_FINISHED "finished_job"
#define KIND_REPORT "report" /* the one kind that is too large to load at the start */
#define KIND_GROUP "group"
#define KIND_FIELD_GROUP "field_group"
#define KIND_NUMBERING "numbering"
#define KIND_CLOCK "clock"

#define MAX_ID INT64_C(0xffffffffffff)

enum {
    MAX_JOB_ID_BYTES = 64,
    MAX_RUNNING_JOBS = 256,
    MAX_GROUPS = 1024,
    MAX_FIELD_GROUPS = 64,
    MAX_GROUP_FIELDS = 127,
    MAX_GROUP_NAME_BYTES = 255,
};

/* Whether the record is such as an engine writes. The body may be NULL. */
bool saved_is_sound(const char *kind, const char *key, json_t *body);

/* Whether the records, by kind and then by key, are few enough. */
bool saved_check_counts(const json_t *records, struct buffer *error);
