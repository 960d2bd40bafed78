/* Policies and their notices. docs/guides/policies.md says what each member means. */
#pragma once

#include "model/documents/common.h"

/* In the order of DCGM's bits. */
enum policy_condition {
    POLICY_ECC,
    POLICY_PCIE,
    POLICY_PAGES,
    POLICY_TEMPERATURE,
    POLICY_POWER,
    POLICY_NVLINK,
    POLICY_XID,
    POLICY_CONDITION_COUNT
};

const char *policy_condition_name(enum policy_condition condition);

/* What an operator sets. Zeroed, it is no policy. */
struct policy_terms {
    bool ecc, pcie, nvlink, xid;
    struct optional_integer max_pages, max_celsius, max_watts;
    unsigned action, validation; /* DCGM's numbers, which are kept and never acted on */
};

enum {
    POLICY_MAX_THRESHOLD = 1000000,
    POLICY_MAX_ACTION = 1,
    POLICY_MAX_VALIDATION = 4,
};

bool policy_has(const struct policy_terms *terms, enum policy_condition condition);
bool policy_is_empty(const struct policy_terms *terms);
struct optional_integer policy_threshold(const struct policy_terms *terms,
                                         enum policy_condition condition);

struct doc_condition {
    enum policy_condition condition;
    unsigned field;
    struct optional_integer value;
    const char *unwatched; /* why it cannot fire now; or "" */
    uint64_t notices;
    struct optional_real last_notice;
};

struct doc_policy {
    struct optional_integer gpu; /* unknown while the driver does not list it */
    const char *uuid;
    struct policy_terms terms;
    ARRAY_OF(struct doc_condition) conditions;
};
typedef ARRAY_OF(struct doc_policy) doc_policies;

struct doc_notice {
    unsigned gpu;
    double time;
    enum policy_condition condition;
    unsigned field;
    int64_t value;
    int64_t uncorrectable_pages; /* the part of the value, for POLICY_PAGES */
};

struct doc_notices {
    ARRAY_OF(struct doc_notice) list;
    int64_t cursor; /* how many there have been, on any GPU */
    int64_t lost;   /* of those asked for */
};
