/* What the parts of the simulated CUPTI that run inside a traced program share. */
#pragma once

#include "cuda/observer.h"
#include "cupti/entry.h"

/* Starts to follow the driver. False if this process has none. */
bool follow_driver(void);

void activity_take(const struct task *task); /* once it has run */
void ranges_take(const struct task *task);   /* when it is submitted */
