#include "services/jobs/node_clock.h"

#include "base/buffer.h"
#include "base/clock.h"
#include "codec/json_text.h"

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

bool is_of_this_boot(const json_t *record)
{
    return boot_id()[0] != '\0' && member_is(record, "boot_id", boot_id());
}

double node_clock_seconds(const struct node_clock *clock)
{
    return clock->earlier_boots_seconds + to_seconds(clock_now_ns());
}

json_t *node_clock_save(const struct node_clock *clock)
{
    return json_pack("{ss sf sf}", "boot_id", boot_id(), "earlier_boots_seconds",
                     clock->earlier_boots_seconds, "seconds", node_clock_seconds(clock));
}

struct node_clock node_clock_restore(const json_t *saved)
{
    double seconds = json_number_value(json_object_get(saved, "seconds"));

    if (is_of_this_boot(saved))
        seconds = json_number_value(json_object_get(saved, "earlier_boots_seconds"));
    else if (boot_id()[0] == '\0') /* it may be the same boot, which must not count twice */
        seconds -= to_seconds(clock_now_ns());
    return (struct node_clock){seconds};
}
