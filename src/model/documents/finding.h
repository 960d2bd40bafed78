/* What a sound GPU does badly. docs/guides/findings.md says what each member means. */
#pragma once

#include "base/optional.h"

enum finding_kind {
    FINDING_SLOW,
    FINDING_HELD_IDLE,
    FINDING_FEW_SMS,
    FINDING_KINDS
};

/* It points to nothing, so a job can keep a copy. */
struct doc_finding {
    char kind[16];
    char text[160], evidence[200], remedy[128];
    double seconds; /* from the first judgement at which it held to the last */

    /* Only for a slow GPU. */
    char cause[16], measure[24];
    struct optional_real lag;
    unsigned peers;
};
typedef ARRAY_OF(struct doc_finding) doc_findings;
