#include "sources/nvidia/catalog/suggestions.h"

#include "base/text.h"

#include <string.h>

enum {
    SHORTEST_PART = 3,
    EDIT_COST = CATALOG_NAME_SIZE
};

/* A name that contains the text ranks after one slip of the hand and before two, shortest first. */
static size_t cost_of(const char *wrong, const char *candidate)
{
    size_t distance = text_distance(wrong, candidate);

    if (distance > 1 && strlen(wrong) >= SHORTEST_PART && strcasestr(candidate, wrong) != NULL)
        return EDIT_COST + distance;
    return distance * EDIT_COST;
}

void suggestions_offer(struct suggestions *suggestions, const char *wrong, const char *candidate)
{
    size_t cost = cost_of(wrong, candidate);
    size_t at = 0;

    while (at < suggestions->count && suggestions->best[at].cost <= cost)
        at++;
    if (at == MAX_SUGGESTIONS)
        return;
    if (suggestions->count < MAX_SUGGESTIONS)
        suggestions->count++;
    for (size_t i = suggestions->count - 1; i > at; i--)
        suggestions->best[i] = suggestions->best[i - 1];
    TEXT_COPY(suggestions->best[at].name, candidate);
    suggestions->best[at].cost = cost;
}
