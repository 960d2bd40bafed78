#include "model/messages.h"

#include "base/text.h"

#include <math.h>

/* Beyond any reading, and so small that no total of value x time can become infinite. */
#define LARGEST_NUMBER 1e100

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

/* Reading a bool that holds anything else is undefined. */
static bool is_bool(const bool *flag)
{
    return *(const unsigned char *)flag <= 1;
}

static bool sanitize_reason(struct reason *why)
{
    TAME(why->text);
    return (unsigned)why->status < STATUS_COUNT && (unsigned)why->layer < LAYER_COUNT &&
           (unsigned)why->cause < CAUSE_COUNT;
}

static bool sanitize_layout(struct layout *layout)
{
    if (layout->count > MAX_INSTANCES || !is_bool(&layout->known) || !is_bool(&layout->mig_on))
        return false;
    if (layout->compute_instances.count > MAX_INSTANCES)
        return false;
    for (size_t i = 0; i < layout->compute_instances.count; i++) {
        TAME(layout->compute_instances.items[i].uuid);
        TAME(layout->compute_instances.items[i].profile);
    }
    for (size_t i = 0; i < layout->count; i++) {
        TAME(layout->instances[i].uuid);
        TAME(layout->instances[i].profile);
        if (layout->instances[i].uuid[0] == '\0')
            return false;
    }
    return true;
}

/* The driver may be to blame for a wild number, so it costs the field and not the worker. */
static bool sanitize_measurement(struct measurement *measurement)
{
    bool possible = fabs(measurement->value.real) <= LARGEST_NUMBER && measurement->seconds >= 0 &&
                    measurement->seconds <= LARGEST_NUMBER && measurement->totals.of[0] >= 0 &&
                    measurement->totals.of[1] >= 0;

    TAME(measurement->value.text);
    if (!sanitize_reason(&measurement->why))
        return false;
    if (measurement->why.status == STATUS_OK && !possible)
        reason_set(&measurement->why, STATUS_IMPLAUSIBLE,
                   "the driver gave a value that cannot be true for this field");
    return true;
}

static bool has_sound_flags(const struct reply *reply)
{
    return is_bool(&reply->evidence.present) && is_bool(&reply->evidence.flat) &&
           is_bool(&reply->cut_short) && is_bool(&reply->overflow) &&
           is_bool(&reply->lists_processes) && !(reply->overflow && reply->why.status == STATUS_OK);
}

bool reply_sanitize(struct reply *reply, size_t size)
{
    if (size < offsetof(struct reply, measurements) || reply->count > REPLY_MAX_MEASUREMENTS ||
        size != reply_size(reply) || (unsigned)reply->kind > REPLY_ALIVE ||
        reply->lane >= LANE_COUNT || reply->xid_count > REPLY_MAX_XIDS ||
        reply->processes.count > MAX_LISTED_PROCESSES || reply->power.count > MAX_POWER_SAMPLES ||
        !sanitize_reason(&reply->why) || !sanitize_layout(&reply->layout) ||
        !has_sound_flags(reply))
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
        TAME(reply->processes.items[i].job);
        TAME(reply->processes.items[i].container_id);
    }
    for (size_t i = 0; i < reply->count; i++) {
        if (!sanitize_measurement(&reply->measurements[i]))
            return false;
    }
    return true;
}
