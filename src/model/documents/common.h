/*
 * What the documents share. They are public: docs/reference/api.md says what each member means.
 * A text that is not known is "".
 */
#pragma once

#include "base/optional.h"
#include "base/reason.h"

struct doc_reason {
    enum status status;
    enum layer layer;
    enum cause cause;
    int code;
    const char *text, *remedy;
};

struct doc_trouble {
    const char *part, *text;
};
typedef ARRAY_OF(struct doc_trouble) doc_troubles;
