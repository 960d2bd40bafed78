#include "base/thread.h"

#include "base/clock.h"

#include <errno.h>
#include <signal.h>

enum {
    STACK_BYTES = 256 * 1024
};

bool thread_start(pthread_t *thread, void *(*run)(void *), void *argument)
{
    pthread_attr_t attributes;
    sigset_t all, before;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    int error = pthread_create(thread, &attributes, run, argument);
    pthread_attr_destroy(&attributes);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error == 0;
}

/* A timed join follows the wall clock, which may be set. pthread_clockjoin_np needs glibc 2.31. */
bool thread_join_within(pthread_t thread, int64_t patience_ns)
{
    int64_t deadline_ns = clock_now_ns() + patience_ns;

    while (pthread_tryjoin_np(thread, NULL) != 0) {
        if (clock_now_ns() >= deadline_ns)
            return false;
        clock_sleep_ns(MS);
    }
    return true;
}

void condition_init(pthread_cond_t *condition)
{
    pthread_condattr_t attributes;

    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(condition, &attributes);
    pthread_condattr_destroy(&attributes);
}

bool condition_wait_until(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t deadline_ns)
{
    struct timespec deadline = {deadline_ns / SECOND, deadline_ns % SECOND};

    return pthread_cond_timedwait(condition, mutex, &deadline) != ETIMEDOUT;
}
