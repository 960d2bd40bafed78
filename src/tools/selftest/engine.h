/* The self-test's own engines. */
#pragma once

#include "tools/common/connect.h"

struct selftest_gpu {
    int number;
    char uuid[96], name[96];
    int utilisation_percent; /* the highest seen; -1 if the GPU does not say */
};

struct selftest_setting {
    const char *program; /* for messages: failures are printed */
    bool simulated;
};

/* Finds the GPU by number, UUID or bus id, and sees how busy it is. */
bool selftest_survey(const struct selftest_setting *setting, const char *name,
                     struct selftest_gpu *out);

/* An engine that profiles only this GPU, with only this source. Close it with link_close. */
bool selftest_open_engine(struct engine_link *link, const struct selftest_setting *setting,
                          const char *source, const char *uuid);
