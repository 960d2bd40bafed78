#include "protocol/messages.h"

#include "base/text.h"

const char *source_name(enum source source)
{
    static const char *const names[SOURCE_COUNT] = {"nvml", "gpm", "pm", "events"};

    return names[source];
}

const char *worker_kind_name(enum worker_kind kind)
{
    return source_name(kind == WORKER_PM ? SOURCE_PM : SOURCE_NVML);
}

size_t reply_size(const struct reply *reply)
{
    return offsetof(struct reply, measurements) + reply->count * sizeof(struct measurement);
}

static void tame(char *text, size_t size)
{
    text[size - 1] = '\0';
    text_make_printable(text);
}
#define TAME(array) tame(array, sizeof(array))

static bool sanitize_reason(struct reason *why)
{
    TAME(why->text);
    return (unsigned)why->status < STATUS_COUNT && (unsigned)why->layer < LAYER_COUNT;
}

static bool sanitize_layout(struct layout *layout)
{
    if (layout->count > MAX_INSTANCES)
        return false;
    for (size_t i = 0; i < layout->count; i++) {
        TAME(layout->instances[i].uuid);
        TAME(layout->instances[i].profile);
        if (layout->instances[i].uuid[0] == '\0')
            return false;
    }
    return true;
}

bool reply_sanitize(struct reply *reply, size_t size)
{
    if (size < offsetof(struct reply, measurements) || reply->count > REPLY_MAX_MEASUREMENTS ||
        size != reply_size(reply) || (unsigned)reply->kind > REPLY_DONE ||
        reply->lane >= LANE_COUNT || reply->xid_count > REPLY_MAX_XIDS ||
        reply->processes.count > MAX_LISTED_PROCESSES || !sanitize_reason(&reply->why) ||
        !sanitize_layout(&reply->layout))
        return false;
    TAME(reply->library);
    TAME(reply->chip);
    TAME(reply->gpu.uuid);
    TAME(reply->gpu.name);
    TAME(reply->gpu.bus_id);
    TAME(reply->gpu.instance.uuid);
    TAME(reply->gpu.instance.profile);
    for (size_t i = 0; i < reply->processes.count; i++) {
        TAME(reply->processes.items[i].name);
        TAME(reply->processes.items[i].pod_uid);
    }
    for (size_t i = 0; i < reply->count; i++) {
        TAME(reply->measurements[i].value.text);
        if (!sanitize_reason(&reply->measurements[i].why))
            return false;
    }
    return true;
}
