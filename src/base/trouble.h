/* What is wrong with the engine's own surroundings, for the metrics and `doctor`. Thread-safe. */
#pragma once

#include "base/util.h"

enum trouble {
    TROUBLE_JOB_RECORDS,
    TROUBLE_HEALTH_STATE,
    TROUBLE_CONTROL_SOCKET,
    TROUBLE_HISTORY,
    TROUBLE_INCIDENTS,
    TROUBLE_COUNT
};

enum {
    TROUBLE_TEXT_SIZE = 512
};

/* NULL ends the trouble. Returns whether that is news, so that the caller logs it once. */
bool trouble_set(enum trouble trouble, const char *text);

/* False if there is none. */
bool trouble_get(enum trouble trouble, char text[TROUBLE_TEXT_SIZE]);

const char *trouble_name(enum trouble trouble); /* public */
uint64_t trouble_changes(void);
