/* Exit statuses, and the error lines that go with them. Any text is safe to pass. */
#pragma once

#include "base/util.h"

/* From 198 up, other than OUTCOME_USAGE, each is 256 plus a DCGM status code. */
enum outcome {
    OUTCOME_OK = 0,
    OUTCOME_PARSE_ERROR = 1,
    OUTCOME_NO_SUCH_TEST = 198,
    OUTCOME_STOPPED = 203,
    OUTCOME_ISOLATE = 205,
    OUTCOME_DIAG_RUNNING = 217,
    OUTCOME_GROUP_IS_EMPTY = 221,
    OUTCOME_NOT_LOADED = 223,
    OUTCOME_DIAG_FAILED = 226,
    OUTCOME_DUPLICATE = 230,
    OUTCOME_LIMIT = 232,
    OUTCOME_MIXED_MODELS = 233,
    OUTCOME_NO_ENGINE = 235,
    OUTCOME_DENIED = 239,
    OUTCOME_NO_DATA = 242, /* no such job or field group */
    OUTCOME_TIMEOUT = 245,
    OUTCOME_NOT_SUPPORTED = 250,
    OUTCOME_NOT_CONFIGURED = 251, /* no such group */
    OUTCOME_GENERIC = 253,
    OUTCOME_USAGE = 254,
    OUTCOME_BAD_PARAMETER = 255,
};

const char *outcome_text(enum outcome outcome);

/* Prints "Error: TEXT. Return: STATUS." on standard output, and returns the outcome. */
int fail_with(enum outcome outcome, const char *format, ...) PRINTF_LIKE(2, 3);

/* Has fail_with give its text to `print` instead, until this is called with NULL. */
void failures_divert(void (*print)(const char *text));
bool failures_are_diverted(void);

/* For flags that make no sense: prints "Error: TEXT." on standard error; OUTCOME_USAGE. */
int fail_usage(const char *format, ...) PRINTF_LIKE(1, 2);

/* What DCGM would not say goes to standard error, where it breaks no script. */
void remark(const char *format, ...) PRINTF_LIKE(1, 2);
