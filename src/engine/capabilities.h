/* Which capabilities each of our processes may keep. None is ever gained. */
#pragma once

#include "base/util.h"

enum process_role {
    ROLE_ENGINE,
    ROLE_LAUNCHER,
    ROLE_NVML_WORKER,
    ROLE_PM_WORKER,
};

/*
 * Gives up the others for good, also for programs that are run later. It acts on the calling thread
 * and those that it goes on to start. False with errno set.
 */
bool capabilities_limit_to(enum process_role role);
