/* Picks the verb. */
#include "dcgmi/dcgmi.h"

#include "dcgmi/remote.h"
#include "dcgmi/version.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static const struct verb *const verbs[] = {
    &discovery_verb,  &dmon_verb,    &fieldgroup_verb, &group_verb, &health_verb,
    &introspect_verb, &modules_verb, &profile_verb,    &stats_verb,
};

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

static void print_usage(FILE *to)
{
    fputs("Usage: dcgmi VERB [flags]\n\nDCGM's command line, served by warpgauge.\n\nVerbs:\n", to);
    for (size_t i = 0; i < ARRAY_LEN(verbs); i++)
        fprintf(to, "  %-12s%s\n", verbs[i]->name, verbs[i]->summary);
    fputs("\nEach verb has --help. dcgmi -v prints versions.\n\n"
          "Example:\n  dcgmi dmon -e 150,155 -c 5\n",
          to);
}

static int run_verb(const struct verb *verb, int count, char **arguments)
{
    struct invocation run = {.verb = verb, .link = {.program = "dcgmi", .client.fd = -1}};
    int outcome;

    if (!options_parse(&run, count, arguments, &outcome))
        return outcome;
    if (getenv("CUDA_VISIBLE_DEVICES") != NULL)
        remark("CUDA_VISIBLE_DEVICES is ignored: GPU ids are those of dcgmi discovery -l");
    outcome = verb->run(&run);
    link_close(&run.link);
    return outcome;
}

static int dispatch(const char *word, int count, char **arguments)
{
    for (size_t i = 0; i < ARRAY_LEN(verbs); i++) {
        if (strcmp(word, verbs[i]->name) == 0)
            return run_verb(verbs[i], count, arguments);
    }
    for (size_t i = 0; i < ARRAY_LEN(lacking_verbs); i++) {
        if (strcmp(word, lacking_verbs[i].name) == 0)
            return fail_with(OUTCOME_NOT_SUPPORTED, "warpgauge does not have dcgmi %s. %s", word,
                             lacking_verbs[i].advice);
    }
    if (strcmp(word, "-v") == 0 || strcmp(word, "--vv") == 0 || strcmp(word, "--version") == 0)
        return print_versions();
    if (strcmp(word, "-h") == 0 || strcmp(word, "--help") == 0) {
        print_usage(stdout);
        return OUTCOME_OK;
    }
    return fail_with(OUTCOME_BAD_PARAMETER, "There is no verb \"%s\"; see dcgmi --help", word);
}

int dcgmi_main(int count, char **arguments)
{
    if (count < 2) {
        fputs("PARSE ERROR: a verb is required\n\n", stderr);
        print_usage(stderr);
        return OUTCOME_PARSE_ERROR;
    }
    int outcome = dispatch(arguments[1], count - 2, arguments + 2);
    if (fflush(stdout) == 0 && !ferror(stdout))
        return outcome;
    remark("cannot write the output: %s", strerror(errno));
    return OUTCOME_GENERIC;
}
