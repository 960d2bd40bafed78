#include "compat/dcgmi/lacking.h"

#include "compat/dcgmi/outcome.h"
#include "compat/dcgmi/report_json.h"
#include "compat/dcgmi/version.h"

#include <stdio.h>
#include <string.h>

static const struct lacking_verb {
    const char *name, *advice;
} lacking_verbs[] = {
    {"config", "It changes no GPU setting; use nvidia-smi"},
    {"diag", "No test was run. For a passive check, use dcgmi health or warpgauge doctor"},
    {"mndiag", "No test was run"},
    {"nvlink", "Read the NVLink fields with dcgmi dmon"},
    {"policy", "Alert on its metrics instead"},
    {"set", "It changes no GPU setting; use nvidia-smi"},
    {"test", "To add a fault, use warpgauge inject"},
    {"topo", "Use nvidia-smi topo"},
};

static const char *advice_for(const char *name)
{
    for (size_t i = 0; i < ARRAY_LEN(lacking_verbs); i++) {
        if (strcmp(name, lacking_verbs[i].name) == 0)
            return lacking_verbs[i].advice;
    }
    return NULL;
}

bool verb_is_lacking(const char *name)
{
    return advice_for(name) != NULL;
}

static bool asks_for_json(int count, char **arguments)
{
    for (int i = 0; i < count; i++) {
        if (strcmp(arguments[i], "-j") == 0 || strcmp(arguments[i], "--json") == 0)
            return true;
    }
    return false;
}

int refuse_lacking_verb(const char *name, int count, char **arguments)
{
    char text[160];

    snprintf(text, sizeof(text), "warpgauge does not have dcgmi %s. %s", name, advice_for(name));
    /* Of all verbs, only diag gives its errors as JSON. */
    if (strcmp(name, "diag") == 0 && asks_for_json(count, arguments)) {
        print_diag_error_json(text, DCGM_INTERFACE_VERSION);
        return OUTCOME_NOT_SUPPORTED;
    }
    if (strcmp(name, "topo") == 0)
        puts("Getting topology is not supported.");
    return fail_with(OUTCOME_NOT_SUPPORTED, "%s", text);
}
