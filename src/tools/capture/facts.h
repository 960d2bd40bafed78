/* The rows of the table `facts` that make up a header, for the writer and the reader alike. */
#pragma once

#include "tools/capture/capture.h"

struct fact {
    const char *key;
    size_t offset;    /* in struct capture_header */
    size_t text_size; /* 0 for an int64_t */
};

#define TEXT_FACT(member)                                 \
    {                                                     \
#member, offsetof(struct capture_header, member), \
            sizeof(((struct capture_header *)0)->member)  \
    }
#define NUMBER_FACT(member)                                 \
    {                                                       \
#member, offsetof(struct capture_header, member), 0 \
    }

static const struct fact header_facts[] = {
    TEXT_FACT(gpu_name),
    TEXT_FACT(gpu_uuid),
    TEXT_FACT(chip),
    TEXT_FACT(driver),
    TEXT_FACT(host),
    TEXT_FACT(recorder),
    TEXT_FACT(command),
    TEXT_FACT(omitted),
    NUMBER_FACT(gpu_index),
    NUMBER_FACT(started_ns),
    NUMBER_FACT(period_ns),
    NUMBER_FACT(simulated),
    NUMBER_FACT(command_is_short),
};
