#include "daemon/systemd.h"

#include "base/clock.h"
#include "base/log.h"

#include <errno.h>
#include <event2/event.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define MICROSECOND (MS / 1000)

/* 0 if it is unset or not a number. */
static int64_t number_in(const char *variable, int64_t max)
{
    const char *text = getenv(variable);
    int64_t number = 0;

    return text != NULL && parse_integer(text, 0, max, &number) ? number : 0;
}

int systemd_take_sockets(void)
{
    int count = number_in("LISTEN_PID", INT32_MAX) == getpid()
                    ? (int)number_in("LISTEN_FDS", INT16_MAX)
                    : 0;

    for (int i = 1; i <= count; i++)
        fcntl(STDERR_FILENO + i, F_SETFD, FD_CLOEXEC);
    return count;
}

void systemd_notify(const char *state)
{
    const char *path = getenv("NOTIFY_SOCKET");
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    if (path == NULL || (path[0] != '/' && path[0] != '@') ||
        strlen(path) >= sizeof(address.sun_path))
        return;
    TEXT_COPY(address.sun_path, path);
    if (path[0] == '@')
        address.sun_path[0] = '\0';
    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || sendto(fd, state, strlen(state), MSG_NOSIGNAL, (struct sockaddr *)&address,
                         (socklen_t)(offsetof(struct sockaddr_un, sun_path) + strlen(path))) < 0)
        log_warn("cannot notify systemd at %s: %s", path, strerror(errno));
    if (fd >= 0)
        close(fd);
}

void systemd_notify_reloading(void)
{
    char state[64];

    snprintf(state, sizeof(state), "RELOADING=1\nMONOTONIC_USEC=%" PRId64,
             clock_now_ns() / MICROSECOND);
    systemd_notify(state);
}

static void feed(int fd, short what, void *unused)
{
    (void)fd;
    (void)what;
    (void)unused;
    systemd_notify("WATCHDOG=1");
}

struct event *systemd_watchdog_new(struct event_base *loop)
{
    int64_t limit_ns = number_in("WATCHDOG_USEC", INT64_MAX / MS) * MICROSECOND;
    int64_t owner = number_in("WATCHDOG_PID", INT32_MAX);
    struct timeval period = clock_timeval(limit_ns / 3);

    if (limit_ns == 0 || (owner != 0 && owner != getpid()))
        return NULL;
    struct event *timer = event_new(loop, -1, EV_PERSIST, feed, NULL);
    event_add(timer, &period);
    return timer;
}
