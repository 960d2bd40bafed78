#include "compat/dcgmi/lacking.h"

#include "compat/dcgmi/outcome.h"
#include "compat/dcgmi/report_json.h"
#include "compat/dcgmi/version.h"

#include <stdio.h>
#include <string.h>

#define NO_SETTINGS "It never changes a setting of a GPU or the driver; use nvidia-smi"

static const struct lacking_command {
    const char *verb, *action; /* with no action, the whole verb */
    const char *advice;
} lacking_commands[] = {
    {"config", "--enforce", NO_SETTINGS},
    {"config", "--set", NO_SETTINGS},
    {"diag", NULL, "No test was run. For a passive check, use dcgmi health or warpgauge doctor"},
    {"mndiag", NULL, "No test was run"},
    {"set", NULL, NO_SETTINGS},
    {"test", NULL, "To add a fault, use warpgauge inject"},
};

static const struct lacking_command *find_command(const char *verb, int count, char **arguments)
{
    for (size_t i = 0; i < ARRAY_LEN(lacking_commands); i++) {
        const struct lacking_command *command = &lacking_commands[i];
        bool has_action = command->action == NULL;
        for (int at = 0; !has_action && at < count; at++)
            has_action = strcmp(arguments[at], command->action) == 0;
        if (has_action && strcmp(verb, command->verb) == 0)
            return command;
    }
    return NULL;
}

bool command_is_lacking(const char *verb, int count, char **arguments)
{
    return find_command(verb, count, arguments) != NULL;
}

static bool asks_for_json(int count, char **arguments)
{
    for (int i = 0; i < count; i++) {
        if (strcmp(arguments[i], "-j") == 0 || strcmp(arguments[i], "--json") == 0)
            return true;
    }
    return false;
}

int refuse_lacking_command(const char *name, int count, char **arguments)
{
    const struct lacking_command *command = find_command(name, count, arguments);
    char text[160];

    snprintf(text, sizeof(text), "warpgauge does not have dcgmi %s%s%s. %s", name,
             command->action != NULL ? " " : "", command->action != NULL ? command->action : "",
             command->advice);
    /* Of all verbs, only diag gives its errors as JSON. */
    if (strcmp(name, "diag") == 0 && asks_for_json(count, arguments)) {
        print_diag_error_json(text, DCGM_INTERFACE_VERSION);
        return OUTCOME_NOT_SUPPORTED;
    }
    return fail_with(OUTCOME_NOT_SUPPORTED, "%s", text);
}
