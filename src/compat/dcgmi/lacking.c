#include "compat/dcgmi/lacking.h"

#include "compat/dcgmi/outcome.h"

#include <string.h>

#define NO_SETTINGS "It never changes a setting of a GPU or the driver; use nvidia-smi"

static const struct lacking_command {
    const char *verb, *action; /* with no action, the whole verb */
    const char *advice;
} lacking_commands[] = {
    {"config", "--enforce", NO_SETTINGS},
    {"config", "--set", NO_SETTINGS},
    {"mndiag", NULL, "No test was run. To test one node, use dcgmi diag"},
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

int refuse_lacking_command(const char *verb, int count, char **arguments)
{
    const struct lacking_command *command = find_command(verb, count, arguments);

    return fail_with(OUTCOME_NOT_SUPPORTED, "warpgauge does not have dcgmi %s%s%s. %s", verb,
                     command->action != NULL ? " " : "",
                     command->action != NULL ? command->action : "", command->advice);
}
