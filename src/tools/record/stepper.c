#include "tools/record/stepper.h"

#include "base/clock.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

static void *run(void *context)
{
    struct stepper *stepper = context;

    for (int64_t due_ns; (due_ns = stepper->step(stepper->context)) != NEVER;) {
        int64_t wait_ns = max_i64(0, due_ns - clock_now_ns());
        struct pollfd stop = {.fd = stepper->stop_fd, .events = POLLIN};
        if (ppoll(&stop, 1, &(struct timespec){wait_ns / SECOND, wait_ns % SECOND}, NULL) > 0)
            return NULL;
    }
    stepper->has_ended = true;
    kill(getpid(), SIGCHLD);
    return NULL;
}

enum status stepper_start(struct stepper *stepper, struct reason *why)
{
    stepper->stop_fd = eventfd(0, EFD_CLOEXEC);

    int error = stepper->stop_fd < 0 ? errno : pthread_create(&stepper->thread, NULL, run, stepper);
    stepper->is_started = error == 0;
    if (error == 0)
        return STATUS_OK;
    if (stepper->stop_fd >= 0)
        close(stepper->stop_fd);
    return reason_set(why, STATUS_ERROR, "cannot start a thread: %s", strerror(error));
}

void stepper_stop(struct stepper *stepper)
{
    if (!stepper->is_started)
        return;
    eventfd_write(stepper->stop_fd, 1);
    pthread_join(stepper->thread, NULL);
    close(stepper->stop_fd);
    stepper->is_started = false;
}
