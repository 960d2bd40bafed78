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
