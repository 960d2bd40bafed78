/* What a verb is given. To add one, define its struct verb and give it a row in dcgmi.c. */
#pragma once

#include "compat/dcgmi/outcome.h"
#include "tools/common/connect.h"

enum {
    MAX_OPTIONS = 32
};

/* An option whose value's name ends so may be repeated. Its values are joined by semicolons. */
#define REPEATED ";..."

struct verb_option {
    char letter; /* or 0 */
    const char *name;
    const char *value; /* what the help calls its value; NULL for a switch */
    bool is_action;    /* of a verb that has actions, exactly one must be given */
    const char *help;
};

struct invocation {
    const struct verb *verb;
    const char *given[MAX_OPTIONS]; /* in the order of the verb's options; "" for a switch */
    const char *host;               /* or NULL */
    struct engine_link link;        /* open after reach_engine; the frame closes it */

    /* The frame frees these too. */
    struct arena arena;
    ARRAY_OF(struct arena) replies;
    struct rpc_reply status;
};

/* Every verb also takes --host and --help. */
struct verb {
    const char *name, *summary, *example;
    int (*run)(struct invocation *run);      /* returns the exit status */
    struct verb_option options[MAX_OPTIONS]; /* actions first; up to the first with no name */
};

extern const struct verb discovery_verb, dmon_verb, fieldgroup_verb, group_verb, health_verb,
    introspect_verb, modules_verb, profile_verb, stats_verb, config_verb, diag_verb, nvlink_verb,
    policy_verb, topo_verb;

/* False if the verb is not to run: help or a mistake was printed, and *outcome is set. */
bool options_parse(struct invocation *run, int count, char **arguments, int *outcome);

/* By long name, which the verb must have. NULL if it was not given. */
const char *option_text(const struct invocation *run, const char *name);
bool option_given(const struct invocation *run, const char *name);

/* For any verb, whether or not it has such an option. */
bool option_asks_for_json(const struct invocation *run);

/* Leaves *out alone if the option was not given. Returns an outcome. */
int option_number(const struct invocation *run, const char *name, int64_t min, int64_t max,
                  int64_t *out);

/* At least one letter, and none twice. */
bool letters_are_among(const char *letters, const char *allowed);
