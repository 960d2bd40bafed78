/* What a source found for one field of one GPU. Plain data: it crosses the worker's socket. */
#pragma once

#include "base/reason.h"

enum {
    VALUE_TEXT_SIZE = 96
};

/* The field's type says which member holds it; a mean is always in `real`. */
struct value {
    int64_t integer;
    double real;
    char text[VALUE_TEXT_SIZE];
};

/* What a rate is made from: the driver's running totals, each of which may start again alone. */
struct running_totals {
    int64_t of[2];   /* in the field's unit x seconds, before its scale; 0 if it is not needed */
    int64_t call_ns; /* how long the call took, at some moment of which they were true */
};

/* Under a slow driver, a request can end before each of its fields has been read. */
enum attempt {
    ATTEMPT_MADE,
    ATTEMPT_PUT_OFF,  /* its turn did not come */
    ATTEMPT_GIVEN_UP, /* its many calls would have held up more urgent fields */
};

struct measurement {
    uint16_t field_id;
    struct reason why; /* the rest counts only if its status is STATUS_OK */
    struct value value;
    double seconds;       /* for a mean, the validly measured time behind it */
    int64_t at_ns;        /* when its own call returned, or its window ended; 0 for just now */
    enum attempt attempt; /* the worker sends only those that were made */
    struct running_totals totals; /* for a rate, in place of the value */
};
