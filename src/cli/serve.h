/* Running an engine until it is told to stop. */
#pragma once

#include "config/serve_options.h"

/* With a `client` other than -1, it serves that connection and ends with it. Returns the exit
 * status. */
int serve_run(struct serve_options *options, int client);
