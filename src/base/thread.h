/* Threads that work beside an event loop. */
#pragma once

#include "base/util.h"

#include <pthread.h>

/* It has a small stack and takes no signal. False if it cannot be started. */
bool thread_start(pthread_t *thread, void *(*run)(void *), void *argument);

/* False if it has not ended by then, as when a disk hangs. */
bool thread_join_within(pthread_t thread, int64_t patience_ns);

/* For a condition that is waited for on the monotonic clock. Waiting gives false at the deadline.
 */
void condition_init(pthread_cond_t *condition);
bool condition_wait_until(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t deadline_ns);
