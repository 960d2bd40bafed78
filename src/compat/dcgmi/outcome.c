#include "compat/dcgmi/outcome.h"

#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>

/* Scripts match these. */
const char *outcome_text(enum outcome outcome)
{
    switch (outcome) {
    case OUTCOME_NO_SUCH_TEST:
        return "The test was not found";
    case OUTCOME_STOPPED:
        return "The diagnostic was stopped";
    case OUTCOME_ISOLATE:
    case OUTCOME_DIAG_FAILED:
        return "The diagnostic did not pass";
    case OUTCOME_MIXED_MODELS:
        return "The GPUs are of different models";
    case OUTCOME_TIMEOUT:
        return "Timeout";
    case OUTCOME_GROUP_IS_EMPTY:
        return "The group is empty";
    case OUTCOME_NOT_LOADED:
        return "The module for this request is not currently loaded";
    case OUTCOME_DUPLICATE:
        return "Duplicate key";
    case OUTCOME_LIMIT:
        return "A limit was reached";
    case OUTCOME_NO_ENGINE:
        return "Host engine connection invalid/disconnected";
    case OUTCOME_DENIED:
        return "No permission";
    case OUTCOME_NO_DATA:
        return "No data is available";
    case OUTCOME_NOT_SUPPORTED:
        return "Feature not supported";
    case OUTCOME_NOT_CONFIGURED:
        return "Setting not configured";
    case OUTCOME_BAD_PARAMETER:
        return "Bad parameter passed to function";
    default:
        return "Generic unspecified error";
    }
}

PRINTF_LIKE(3, 0)
static void print_safely(FILE *to, const char *prefix, const char *format, va_list arguments)
{
    char text[1024];

    vsnprintf(text, sizeof(text), format, arguments);
    text_make_printable(text);
    fflush(stdout);
    fprintf(to, "%s%s", prefix, text);
}

static void (*diversion)(const char *text);

void failures_divert(void (*print)(const char *text))
{
    diversion = print;
}

bool failures_are_diverted(void)
{
    return diversion != NULL;
}

int fail_with(enum outcome outcome, const char *format, ...)
{
    char text[1024];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    text_make_printable(text);
    if (diversion != NULL)
        diversion(text);
    else
        printf("Error: %s. Return: %s.\n", text, outcome_text(outcome));
    return (int)outcome;
}

int fail_usage(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    print_safely(stderr, "Error: ", format, arguments);
    va_end(arguments);
    fputs(".\n", stderr);
    return OUTCOME_USAGE;
}

void remark(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    print_safely(stderr, "dcgmi: ", format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
}
