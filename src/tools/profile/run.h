/* Running the command beside the collector. */
#pragma once

#include "tools/profile/collector.h"

/* Returns the exit status. If a signal ended the command, it ends this process too. */
int profile_run(struct profile_request *request);
