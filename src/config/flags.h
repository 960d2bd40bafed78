/* The table-driven flag parser of every command. It follows the habits of Go programs. */
#pragma once

#include "base/buffer.h"

/* It stands for --simulate. A command that only asks an engine still prefers a running one. */
#define SIMULATE_VARIABLE "WARPGAUGE_SIMULATE"

enum parse_outcome {
    PARSE_RUN,
    PARSE_DONE,   /* help or the version has been printed */
    PARSE_FAILED, /* the cause has been printed */
};

/* Each kind, with what `value` points to. */
enum flag_kind {
    FLAG_BOOL,     /* bool */
    FLAG_TEXT,     /* const char *, into the arguments or the environment */
    FLAG_INTEGER,  /* int64_t */
    FLAG_DURATION, /* int64_t, in nanoseconds */
    FLAG_CHOICE,   /* int64_t: the position of the word in a placeholder such as "text|json" */
    FLAG_LIST,     /* struct buffer, which the caller frees: every value, joined by commas */
};

struct flag {
    const char *name;       /* without dashes */
    const char *short_name; /* or NULL */
    const char *variable;   /* or NULL; an empty variable counts as unset */
    enum flag_kind kind;
    void *value; /* holds the default; NULL checks the value and drops it */
    const char *placeholder;
    const char *help; /* NULL keeps the flag out of the help */
    int64_t min, max; /* of an integer or duration; a max of 0 is no upper limit */
};

/* In rising precedence. */
enum flag_origin {
    FROM_DEFAULT,
    FROM_FILE,
    FROM_VARIABLE,
    FROM_FLAG,
};

/* Where a flag's value came from. */
struct flag_source {
    enum flag_origin origin;
    const char *text;  /* as it was last given */
    const char *place; /* "file:line: key", if a file has it, even where that is overruled */
};

struct command_line {
    const char *usage; /* the whole line: "warpgauge pause [flags] [GPU...]" */
    const char *summary;
    const char *example;
    const struct flag *flags;
    size_t flag_count;
    size_t max_operands;
    bool takes_command; /* if not, whatever follows "--" is operands */

    /* Results. */
    struct flag_source *sources; /* NULL, or the caller's zeroed room for one for each flag */
    const char *operands[64];
    size_t operand_count;
    char **command; /* the arguments after "--", or NULL */
};

/* arguments[0] is the name to show in errors. A flag beats its variable. */
enum parse_outcome flags_parse(struct command_line *line, int count, char **arguments);

const struct flag *flags_find(const struct command_line *line, const char *name); /* or NULL */

/* Reports a mistake that the caller found, as the parser reports its own. Gives PARSE_FAILED. */
enum parse_outcome flags_fail(const char *program, const char *format, ...) PRINTF_LIKE(2, 3);
