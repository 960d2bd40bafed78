/* top on a terminal. */
#pragma once

#include "tools/top/feed.h"

/* Runs until the user ends it. False, at once, if the terminal will not do. */
bool top_run_screen(struct top_feed *feed);
