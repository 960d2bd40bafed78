/* What each Xid means, whose fault it is and what to do about it. */
#pragma once

#include "sources/nvidia/xid/xid.h"

enum xid_culprit {
    CULPRIT_UNKNOWN,
    CULPRIT_NOBODY, /* a notice, not a fault */
    CULPRIT_APPLICATION,
    CULPRIT_DRIVER,
    CULPRIT_HARDWARE,
};

enum xid_remedy {
    REMEDY_INVESTIGATE,
    REMEDY_NONE,
    REMEDY_RESTART_JOB,
    REMEDY_COOL,
    REMEDY_RESET,
    REMEDY_REBOOT,
    REMEDY_SERVICE,
    REMEDY_RESET_BUS,
    REMEDY_RECOVER_IMEX,
    REMEDY_ASK_DRIVER,
    REMEDY_CHECK_POWER,
    REMEDY_COUNT
};

struct xid_kind {
    const char *name;
    enum xid_culprit culprit;
    enum xid_remedy remedy;
};

bool xid_is_known(unsigned code);
const struct xid_kind *xid_kind(unsigned code); /* never NULL */
const char *xid_culprit_name(enum xid_culprit culprit);
const char *xid_remedy_text(enum xid_remedy remedy);

static inline bool xid_remedy_is_beyond_reset(enum xid_remedy remedy)
{
    return remedy == REMEDY_REBOOT || remedy == REMEDY_SERVICE;
}
