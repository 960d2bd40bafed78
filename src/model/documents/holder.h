/* A container or a job that holds a device. A text that does not apply is empty. */
#pragma once

#include "base/arena.h"

struct doc_holder {
    const char *pod, *namespace, *container, *job;
};
typedef ARRAY_OF(struct doc_holder) doc_holders;
