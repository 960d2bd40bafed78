#include "config/unknown_variables.h"

#include "base/text.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define PREFIX "DCGM_EXPORTER_"

enum {
    MAX_WARNINGS = 20
};

/* Kubernetes gives every pod these for a service named dcgm-exporter, or dcgm-exporter-ANYTHING. */
static bool is_service_link(const char *name, const char *value)
{
    static const char *const forms[] = {"*_SERVICE_HOST", "*_SERVICE_PORT", "*_SERVICE_PORT_*",
                                        "*_PORT_[0-9]*_*P*"};

    for (size_t i = 0; i < ARRAY_LEN(forms); i++)
        if (fnmatch(forms[i], name, 0) == 0)
            return true;
    return fnmatch("*_PORT", name, 0) == 0 && strstr(value, "p://") != NULL;
}

/* People also guess a variable from its flag, as DCGM_EXPORTER_ADDRESS from --address. */
static const char *nearest_variable(const struct command_line *line, const char *name)
{
    const char *nearest = "";
    size_t best = SIZE_MAX;

    for (const struct flag *flag = line->flags; flag < line->flags + line->flag_count; flag++) {
        char guess[128];
        if (flag->variable == NULL)
            continue;
        if (strcmp(flag->variable, name) == 0)
            return flag->variable;
        snprintf(guess, sizeof(guess), PREFIX "%s", flag->name);
        for (char *dash = guess; (dash = strchr(dash, '-')) != NULL;)
            *dash = '_';
        size_t distance = (size_t)min_i64((int64_t)text_distance(name, guess),
                                          (int64_t)text_distance(name, flag->variable));
        if (distance < best) {
            best = distance;
            nearest = flag->variable;
        }
    }
    return nearest;
}

void unknown_variables_warn(const struct command_line *line, struct buffer *warnings)
{
    size_t count = 0;

    for (char **each = environ; each != NULL && *each != NULL && count < MAX_WARNINGS; each++) {
        const char *equals = strchr(*each, '=');
        char name[128];
        if (strncmp(*each, PREFIX, strlen(PREFIX)) != 0 || equals == NULL || equals[1] == '\0')
            continue;
        snprintf(name, sizeof(name), "%.*s", (int)(equals - *each), *each);
        text_make_printable(name);
        const char *nearest = nearest_variable(line, name);
        if (strcmp(nearest, name) == 0 || is_service_link(name, equals + 1))
            continue;
        buffer_printf(warnings, "$%s is unknown, and so ignored; the nearest name is $%s\n", name,
                      nearest);
        count++;
    }
}
