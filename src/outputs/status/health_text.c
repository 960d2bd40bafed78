#include "outputs/status/health_text.h"

#include <stdio.h>

struct phrase card_title(const struct doc_card *card)
{
    struct phrase title;

    if (card->gpu.known)
        snprintf(title.text, sizeof(title.text), "GPU %lld", (long long)card->gpu.value);
    else if (card->bus_id[0] != '\0')
        snprintf(title.text, sizeof(title.text), "GPU at %s", card->bus_id);
    else
        TEXT_COPY(title.text, card->uuid);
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

struct phrase unwatched_sentence(const struct doc_verdict *health)
{
    struct phrase sentence = {""};

    if (health->unwatched_seconds.known)
        snprintf(sentence.text, sizeof(sentence.text),
                 "Xids were not watched for %.32s, so one may have passed unseen.",
                 duration_text(health->unwatched_seconds.value).text);
    return sentence;
}

#include "codec/json_text.h"
struct phrase gpu_title(const json_t *gpu)
{
    const json_t *id = json_object_get(gpu, "gpu");

    return card_title(&(struct doc_card){.gpu = integer_if(id != NULL, json_integer_value(id)),
                                         .uuid = member_text(gpu, "uuid"),
                                         .bus_id = member_text(gpu, "bus_id")});
}

struct phrase unwatched_text(const json_t *health)
{
    const json_t *seconds = json_object_get(health, "unwatched_seconds");

    return unwatched_sentence(&(struct doc_verdict){
        .unwatched_seconds = real_if(seconds != NULL, json_number_value(seconds))});
}
