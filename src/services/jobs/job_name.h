/* Each owner has ids of their own, so nobody can keep an id from another. */
#pragma once

#include "services/groups/owner.h"

enum {
    MAX_JOB_ID_BYTES = 64
};

struct job_name {
    char id[MAX_JOB_ID_BYTES + 1];
    int64_t owner;
};

/* What a job's records are kept under: its id, and for a user's job a tab and the uid. */
struct job_key {
    char text[MAX_JOB_ID_BYTES + 24];
};

struct job_key job_key_of(const struct job_name *name);
bool job_name_parse(const char *key, struct job_name *out);
