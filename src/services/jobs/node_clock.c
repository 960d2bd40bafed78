#include "services/jobs/node_clock.h"

#include "base/buffer.h"
#include "base/clock.h"

#include <string.h>

const char *boot_id(void)
{
    static char id[40];
    struct buffer text = {0};

    if (id[0] == '\0' && buffer_read_file(&text, "/proc/sys/kernel/random/boot_id", 64) == 0) {
        TEXT_COPY(id, text.data);
        id[strspn(id, "0123456789abcdef-")] = '\0';
    }
    buffer_free(&text);
    return id;
}

bool is_this_boot(const char *id)
{
    return boot_id()[0] != '\0' && strcmp(id, boot_id()) == 0;
}

double node_clock_seconds(const struct node_clock *clock)
{
    return clock->earlier_boots_seconds + to_seconds(clock_now_ns());
}

struct saved_clock node_clock_save(const struct node_clock *clock)
{
    return (struct saved_clock){boot_id(), clock->earlier_boots_seconds, node_clock_seconds(clock)};
}

struct node_clock node_clock_restore(const struct saved_clock *saved)
{
    double seconds = saved != NULL ? saved->seconds : 0;

    if (saved != NULL && is_this_boot(saved->boot_id))
        seconds = saved->earlier_boots_seconds;
    else if (boot_id()[0] == '\0') /* it may be the same boot, which must not count twice */
        seconds -= to_seconds(clock_now_ns());
    return (struct node_clock){seconds};
}
