/* Finding a field by any of its names. */
#include "model/fields/field.h"

#include "base/text.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

/* Copies the first name of a list and steps past it. False at the end. */
static bool next_name(const char **list, char name[FIELD_NAME_SIZE])
{
    if (*list == NULL)
        return false;
    size_t length = strcspn(*list, " ");
    memcpy(name, *list, length);
    name[length] = '\0';
    *list = (*list)[length] == ' ' ? *list + length + 1 : NULL;
    return true;
}

/* The field with the name of the lowest cost below SIZE_MAX, or NULL. Earlier names win ties. */
static const struct field *cheapest(const char *wanted, size_t (*cost)(const char *, const char *),
                                    char spelling[FIELD_NAME_SIZE])
{
    const struct field *best = NULL;
    size_t lowest = SIZE_MAX;
    char name[FIELD_NAME_SIZE];
    char best_name[FIELD_NAME_SIZE] = "";

    for (size_t i = 0; i < field_count() && lowest > 0; i++) {
        const char *aliases = field_at(i)->aliases;
        TEXT_COPY(name, field_at(i)->name);
        do {
            size_t this_cost = cost(wanted, name);
            if (this_cost < lowest) {
                lowest = this_cost;
                best = field_at(i);
                TEXT_COPY(best_name, name);
            }
        } while (next_name(&aliases, name));
    }
    text_copy(spelling, FIELD_NAME_SIZE, best_name);
    return best;
}

static size_t cost_of_case(const char *wanted, const char *name)
{
    if (strcasecmp(wanted, name) != 0)
        return SIZE_MAX;
    return strcmp(wanted, name) == 0 ? 0 : 1;
}

const struct field *field_by_name(const char *name, char spelling[FIELD_NAME_SIZE])
{
    return cheapest(name, cost_of_case, spelling);
}

void field_nearest_name(const char *name, char nearest[FIELD_NAME_SIZE])
{
    cheapest(name, text_distance, nearest);
}

/* That is the name from before DCGM 4.6, which comes first among the aliases. */
void field_familiar_name(const struct field *field, char name[FIELD_NAME_SIZE])
{
    const char *aliases = field->aliases;

    if (!next_name(&aliases, name) || islower((unsigned char)name[0]))
        text_copy(name, FIELD_NAME_SIZE, field->name);
}
