#include "outputs/status/health_text.h"

#include "codec/json_text.h"

#include <stdio.h>

struct phrase gpu_title(const json_t *gpu)
{
    const json_t *id = json_object_get(gpu, "gpu");
    struct phrase title;

    if (id != NULL)
        snprintf(title.text, sizeof(title.text), "GPU %lld", (long long)json_integer_value(id));
    else if (!member_is(gpu, "bus_id", ""))
        snprintf(title.text, sizeof(title.text), "GPU at %s", member_text(gpu, "bus_id"));
    else
        snprintf(title.text, sizeof(title.text), "%s", member_text(gpu, "uuid"));
    return title;
}

struct phrase duration_text(double seconds)
{
    static const struct {
        double seconds;
        const char *name;
    } units[] = {{86400, "days"}, {3600, "h"}, {60, "min"}, {1, "s"}};
    struct phrase duration;
    size_t unit = 0;

    while (units[unit].seconds > 1 && seconds < 2 * units[unit].seconds)
        unit++;
    snprintf(duration.text, sizeof(duration.text), "%.0f %s", seconds / units[unit].seconds,
             units[unit].name);
    return duration;
}

struct phrase unwatched_text(const json_t *health)
{
    const json_t *seconds = json_object_get(health, "unwatched_seconds");
    struct phrase sentence = {""};

    if (seconds != NULL)
        snprintf(sentence.text, sizeof(sentence.text),
                 "Xids were not watched for %.32s, so one may have passed unseen.",
                 duration_text(json_number_value(seconds)).text);
    return sentence;
}
