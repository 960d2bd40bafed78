/* The facts that make up a header, for the writer and the reader alike. */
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

static const struct fact run_facts[] = {
    TEXT_FACT(driver),
    TEXT_FACT(host),
    TEXT_FACT(recorder),
    TEXT_FACT(command),
    NUMBER_FACT(started_ns),
    NUMBER_FACT(simulated),
    NUMBER_FACT(command_is_short),
    NUMBER_FACT(traced),
};

/* The columns of the table `gpus`. In version 1 they are rows of `facts`. */
static const struct fact gpu_facts[] = {
    NUMBER_FACT(gpu_index),
    TEXT_FACT(gpu_name),
    TEXT_FACT(gpu_uuid),
    TEXT_FACT(chip),
    TEXT_FACT(source),
    NUMBER_FACT(period_ns),
    TEXT_FACT(omitted),
    NUMBER_FACT(sm_count),
    NUMBER_FACT(max_sm_hz),
    NUMBER_FACT(dram_bytes_per_s),
    NUMBER_FACT(compute_capability),
};
