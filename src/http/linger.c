#include "http/linger.h"

#include "base/clock.h"

#include <errno.h>
#include <event2/event.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

/* False once there is no reason to wait for more. */
static bool discard_input(int fd, size_t *discarded)
{
    char unused[4096];
    ssize_t length = 0;

    while (*discarded <= HTTP_MAX_LINGER_BYTES &&
           (length = recv(fd, unused, sizeof(unused), MSG_DONTWAIT)) > 0)
        *discarded += (size_t)length;
    return length < 0 && errno == EAGAIN;
}

static void end(struct lingering *slot)
{
    int fd = event_get_fd(slot->input);

    event_free(slot->input);
    close(fd);
    slot->input = NULL;
}

static void wait_for_input(struct lingering *slot)
{
    struct timeval left = clock_timeval(max_i64(slot->until_ns - clock_now_ns(), 0));

    event_add(slot->input, &left);
}

static void on_input(evutil_socket_t fd, short events, void *context)
{
    struct lingering *slot = context;

    if (discard_input(fd, &slot->discarded) && (events & EV_TIMEOUT) == 0)
        wait_for_input(slot);
    else
        end(slot);
}

bool http_linger_end_oldest(struct http_linger *linger)
{
    struct lingering *oldest = NULL;

    for (size_t i = 0; i < HTTP_MAX_LINGERING; i++) {
        struct lingering *slot = &linger->slots[i];
        if (slot->input != NULL && (oldest == NULL || slot->until_ns < oldest->until_ns))
            oldest = slot;
    }
    if (oldest != NULL)
        end(oldest);
    return oldest != NULL;
}

static struct lingering *free_slot(struct http_linger *linger)
{
    for (size_t i = 0; i < HTTP_MAX_LINGERING; i++)
        if (linger->slots[i].input == NULL)
            return &linger->slots[i];
    return NULL;
}

void http_linger_add(struct http_linger *linger, struct event_base *loop, int fd,
                     int64_t allowed_ns)
{
    struct lingering *slot = NULL;
    size_t discarded = 0;

    shutdown(fd, SHUT_WR);
    int copy = discard_input(fd, &discarded) ? fcntl(fd, F_DUPFD_CLOEXEC, 0) : -1;
    if (copy < 0)
        return;
    while ((slot = free_slot(linger)) == NULL)
        http_linger_end_oldest(linger);
    *slot = (struct lingering){event_new(loop, copy, EV_READ, on_input, slot),
                               clock_now_ns() + allowed_ns, discarded};
    if (slot->input == NULL)
        abort(); /* out of memory */
    wait_for_input(slot);
}
