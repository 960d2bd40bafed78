/*
 * The PM samplers that this process has open. The caller holds our record in place of the real
 * handle, so that the shim can close the real one at any time and still answer calls on it.
 */
#pragma once

#include "symbols.h"

struct sampler {
    struct cupti_sampler *real; /* NULL once closed */
    const struct gpu *gpu;
    int64_t enabled_ns;
    bool started;
    _Atomic bool disabled;             /* by its owner */
    int64_t clock_offset_ns;           /* our clock minus its time stamps; NEVER until known */
    size_t hidden_first, hidden_count; /* the decoded samples that the owner does not see */
    int64_t still_since_ns;            /* the fault for which still_stamp was chosen */
    uint64_t still_stamp;
    struct sampler *next;
};

/* The GPU of the sampler in a CUPTI call's block, or NULL. */
const struct gpu *samplers_gpu(const struct call *call);

/* When the call's sampler was enabled; now, if it has none yet. */
int64_t samplers_session_ns(const struct call *call);

/* Makes a CUPTI call through `forward`, which is given an open sampler and its real handle. */
typedef int sampler_forward(const struct call *call, struct sampler *sampler);
int samplers_forward(const struct call *call, sampler_forward *forward);

/* Drops the record, once its owner has been told that Disable succeeded. */
void samplers_forget(const struct call *call);

/* Stops and disables one GPU's real samplers, or all with NULL, after calls in progress end. */
void samplers_close(const struct gpu *gpu);
void samplers_close_for_good(void); /* all, and no call gets through again */
