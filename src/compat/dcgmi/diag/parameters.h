/* The parameters of tests, from -p and from the configuration file. Mistakes go to `error`. */
#pragma once

#include "compat/dcgmi/diag/plan.h"

enum {
    MAX_PARAMETERS = 256,
    MAX_PARAMETER_BYTES = 128, /* of a name, and of a value */
};

struct diag_parameter {
    const char *test, *name; /* the name may begin with a subtest and a dot */
    const char *value;
    const char *place; /* for messages: "-p", or a file and a line */
};
typedef ARRAY_OF(struct diag_parameter) diag_parameters;

/* It takes the place of an earlier one of the same name. The texts must last. */
bool parameters_add(struct arena *arena, diag_parameters *list, struct diag_parameter parameter,
                    struct buffer *error);

/* Adds those of a text such as "pcie.max_pcie_replays=8;memtest.test_duration=60". */
bool parameters_parse(struct arena *arena, const char *text, diag_parameters *list,
                      struct buffer *error);

/* Completes a plan whose tests and time limit are set. Each one has an effect or is in a note. */
bool parameters_apply(const diag_parameters *list, struct diag_plan *plan, struct buffer *error);
