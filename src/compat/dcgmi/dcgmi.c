/* Picks the verb. */
#include "compat/dcgmi/dcgmi.h"

#include "compat/dcgmi/lacking.h"
#include "compat/dcgmi/notes.h"
#include "compat/dcgmi/remote.h"
#include "compat/dcgmi/version.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static const struct verb *const verbs[] = {
    &config_verb, &diag_verb,    &discovery_verb,  &dmon_verb,    &fieldgroup_verb,
    &group_verb,  &health_verb,  &introspect_verb, &modules_verb, &nvlink_verb,
    &policy_verb, &profile_verb, &stats_verb,      &topo_verb,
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

    if (!options_parse(&run, count, arguments, &outcome)) {
        arena_free(&run.arena);
        return outcome;
    }
    if (option_asks_for_json(&run))
        notes_hold();
    if (getenv("CUDA_VISIBLE_DEVICES") != NULL)
        remark("CUDA_VISIBLE_DEVICES is ignored: GPU ids are those of dcgmi discovery -l");
    outcome = verb->run(&run);
    leave_engine(&run);
    arena_free(&run.arena);
    notes_release(outcome);
    return outcome;
}

static int dispatch(const char *word, int count, char **arguments)
{
    if (command_is_lacking(word, count, arguments))
        return refuse_lacking_command(word, count, arguments);
    for (size_t i = 0; i < ARRAY_LEN(verbs); i++) {
        if (strcmp(word, verbs[i]->name) == 0)
            return run_verb(verbs[i], count, arguments);
    }
    if (strcmp(word, "--version") == 0)
        return print_interface_version();
    if (strcmp(word, "-v") == 0 || strcmp(word, "--vv") == 0)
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
