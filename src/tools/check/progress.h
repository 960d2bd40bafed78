/* Progress on standard error: a line that is redrawn on a terminal, else a line for each test. */
#pragma once

#include "check/check.h"

struct progress_view {
    bool is_terminal, has_drawn;
    int64_t drawn_ns;
    struct shown_gpu {
        bool is_running;
        enum check_test test;
        double done;
    } gpus[MAX_GPUS];
};

void progress_show(void *view, const struct check_progress *progress);
void progress_end(struct progress_view *view);
