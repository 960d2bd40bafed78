/* What limits the GPU, as far as the counters show. docs/guides/reports.md gives the rules. */
#pragma once

#include "base/buffer.h"
#include "tools/report/signals.h"

struct report_verdict {
    const char *kind; /* public: idle, copies, host, tensor, memory, ... */
    struct buffer text;
    bool rests_on[SIGNAL_COUNT];
};

/* `coverage` is the share of the capture that has samples. The caller frees out->text. */
void verdict_reach(const struct signals *signals, double coverage, struct report_verdict *out);
