#include "config/flags.h"

#include "base/text.h"
#include "config/flags_value.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct flag_parser {
    struct command_line *line;
    const char *program;
    char **next, **end;
    struct flag_source *sources; /* one for each flag */
};

enum parse_outcome flags_fail(const char *program, const char *format, ...)
{
    char cause[1024];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(cause, sizeof(cause), format, arguments);
    va_end(arguments);
    text_make_printable(cause);
    fprintf(stderr, "%s: %s\nSee '%s --help'.\n", program, cause, program);
    return PARSE_FAILED;
}

static void print_flag(const struct flag *flag)
{
    printf("  ");
    if (flag->short_name != NULL)
        printf("-%s, ", flag->short_name);
    printf("--%s", flag->name);
    if (flag->placeholder != NULL)
        printf(" %s", flag->placeholder);
    if (flag->variable != NULL)
        printf("  [$%s]", flag->variable);
    printf("\n      %s\n", flag->help);
}

static enum parse_outcome print_help(const struct command_line *line)
{
    printf("Usage: %s\n\n%s\n\nFlags:\n", line->usage, line->summary);
    for (size_t i = 0; i < line->flag_count; i++)
        if (line->flags[i].help != NULL)
            print_flag(&line->flags[i]);
    print_flag(&(struct flag){.name = "help", .short_name = "h", .help = "Show this help."});
    if (line->example != NULL)
        printf("\nExample:\n  %s\n", line->example);
    return PARSE_DONE;
}

const struct flag *flags_find(const struct command_line *line, const char *name)
{
    for (size_t i = 0; i < line->flag_count; i++) {
        const struct flag *flag = &line->flags[i];
        if (strcmp(flag->name, name) == 0 ||
            (flag->short_name != NULL && strcmp(flag->short_name, name) == 0))
            return flag;
    }
    return NULL;
}

/* NULL when no flag is close enough to be what was meant. */
static const char *nearest_flag(const struct command_line *line, const char *name)
{
    const char *nearest = NULL;
    size_t length = strlen(name);
    size_t best = length / 2 + 1;

    for (size_t i = 0; i <= line->flag_count; i++) {
        const char *candidate = i < line->flag_count ? line->flags[i].name : "help";
        bool is_part = length >= 3 && strstr(candidate, name) != NULL;
        size_t distance = is_part ? 1 : text_distance(name, candidate);
        if (distance < best) {
            best = distance;
            nearest = candidate;
        }
    }
    return nearest;
}

static enum parse_outcome fail_unknown(const struct flag_parser *parser, const char *word,
                                       const char *name)
{
    const char *nearest = nearest_flag(parser->line, name);
    int length = (int)strcspn(word, "=");

    if (nearest == NULL)
        return flags_fail(parser->program, "unknown flag %.*s", length, word);
    return flags_fail(parser->program, "unknown flag %.*s; did you mean --%s?", length, word,
                      nearest);
}

static enum parse_outcome set_flag(struct flag_parser *parser, const struct flag *flag,
                                   const char *text, bool from_variable)
{
    struct buffer expected = {0};
    enum parse_outcome outcome = PARSE_RUN;

    if (!flag_store(flag, text, &expected))
        outcome =
            flags_fail(parser->program, "%s%s takes %s, not \"%s\"", from_variable ? "$" : "--",
                       from_variable ? flag->variable : flag->name, expected.data, text);
    buffer_free(&expected);
    parser->sources[flag - parser->line->flags] =
        (struct flag_source){.origin = from_variable ? FROM_VARIABLE : FROM_FLAG, .text = text};
    return outcome;
}

static enum parse_outcome take_flag(struct flag_parser *parser, const char *word)
{
    const char *start = word + (word[1] == '-' ? 2 : 1);
    const char *equals = strchr(start, '=');
    char name[128];

    TEXT_COPY(name, start);
    name[strcspn(name, "=")] = '\0';
    const struct flag *flag = flags_find(parser->line, name);
    if (flag == NULL && (strcmp(name, "h") == 0 || strcmp(name, "help") == 0))
        return print_help(parser->line);
    if (flag == NULL)
        return fail_unknown(parser, word, name);
    if (equals != NULL)
        return set_flag(parser, flag, equals + 1, false);
    if (flag->kind == FLAG_BOOL)
        return set_flag(parser, flag, "true", false);
    if (parser->next == parser->end)
        return flags_fail(parser->program, "--%s needs a value", flag->name);
    return set_flag(parser, flag, *parser->next++, false);
}

static enum parse_outcome take_operand(struct flag_parser *parser, const char *word)
{
    struct command_line *line = parser->line;

    if (line->operand_count >= line->max_operands ||
        line->operand_count >= ARRAY_LEN(line->operands))
        return flags_fail(parser->program, "unexpected argument \"%s\"%s", word,
                          line->takes_command ? "; a command goes after --" : "");
    line->operands[line->operand_count++] = word;
    return PARSE_RUN;
}

static enum parse_outcome take_command(struct flag_parser *parser)
{
    if (parser->next == parser->end)
        return flags_fail(parser->program, "-- needs a command after it");
    parser->line->command = parser->next;
    return PARSE_RUN;
}

static enum parse_outcome take_arguments(struct flag_parser *parser)
{
    enum parse_outcome outcome = PARSE_RUN;
    bool flags_ended = false;

    while (outcome == PARSE_RUN && parser->next < parser->end) {
        const char *word = *parser->next++;
        if (flags_ended || word[0] != '-' || word[1] == '\0')
            outcome = take_operand(parser, word);
        else if (strcmp(word, "--") != 0)
            outcome = take_flag(parser, word);
        else if (parser->line->takes_command)
            return take_command(parser);
        else
            flags_ended = true;
    }
    return outcome;
}

static enum parse_outcome take_variables(struct flag_parser *parser)
{
    for (size_t i = 0; i < parser->line->flag_count; i++) {
        const struct flag *flag = &parser->line->flags[i];
        const char *text = flag->variable != NULL ? getenv(flag->variable) : NULL;
        if (parser->sources[i].origin == FROM_FLAG || text == NULL || text[0] == '\0')
            continue;
        if (set_flag(parser, flag, text, true) != PARSE_RUN)
            return PARSE_FAILED;
    }
    return PARSE_RUN;
}

enum parse_outcome flags_parse(struct command_line *line, int count, char **arguments)
{
    struct flag_parser parser = {
        .line = line,
        .program = arguments[0],
        .next = arguments + 1,
        .end = arguments + count,
        .sources = line->sources != NULL
                       ? line->sources
                       : xcalloc(line->flag_count + 1, sizeof(struct flag_source)),
    };

    line->operand_count = 0;
    line->command = NULL;
    enum parse_outcome outcome = take_arguments(&parser);
    if (outcome == PARSE_RUN)
        outcome = take_variables(&parser);
    if (line->sources == NULL)
        free(parser.sources);
    return outcome;
}
