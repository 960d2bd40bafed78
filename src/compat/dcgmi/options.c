/* dcgmi's rules for flags: a value is the next argument, and a verb takes exactly one action. */
#include "compat/dcgmi/verb.h"

#include "base/text.h"

#include <assert.h>
#include <inttypes.h>
#include <string.h>

static const struct verb_option host_option = {
    0, "host", "HOST", false, "HOST[:PORT] of an engine, or unix://PATH (default: this machine)."};
static const struct verb_option help_option = {'h', "help", NULL, false, "Print this help."};

static size_t count_options(const struct verb *verb)
{
    size_t count = 0;

    while (count < MAX_OPTIONS && verb->options[count].name != NULL)
        count++;
    return count;
}

static void print_option(const struct verb_option *option, FILE *to)
{
    char names[64];

    snprintf(names, sizeof(names), "--%s %s", option->name, option->value ? option->value : "");
    if (option->letter != 0)
        fprintf(to, "  -%c  %-26s  %s\n", option->letter, names, option->help);
    else
        fprintf(to, "      %-26s  %s\n", names, option->help);
}

static void print_options(const struct verb *verb, bool actions, FILE *to)
{
    for (size_t i = 0; i < count_options(verb); i++) {
        if (verb->options[i].is_action == actions)
            print_option(&verb->options[i], to);
    }
}

static bool has_actions(const struct verb *verb)
{
    return verb->options[0].is_action;
}

static void print_usage(const struct verb *verb, FILE *to)
{
    fprintf(to, "Usage: dcgmi %s %s[flags]\n\n%s.\n%s", verb->name,
            has_actions(verb) ? "ACTION " : "", verb->summary,
            has_actions(verb) ? "\nActions:\n" : "");
    print_options(verb, true, to);
    fputs("\nFlags:\n", to);
    print_options(verb, false, to);
    print_option(&host_option, to);
    print_option(&help_option, to);
    fprintf(to, "\nExample:\n  %s\n", verb->example);
}

static int parse_error(const struct verb *verb, const char *argument, const char *mistake)
{
    char shown[128];

    TEXT_COPY(shown, argument);
    text_make_printable(shown);
    fprintf(stderr, "PARSE ERROR: %s: %s\n\n", shown, mistake);
    print_usage(verb, stderr);
    return OUTCOME_PARSE_ERROR;
}

static bool is_spelling_of(const struct verb_option *option, const char *word)
{
    if (word[0] != '-' || word[1] == '\0')
        return false;
    if (word[1] == '-')
        return strcmp(word + 2, option->name) == 0;
    return word[1] == option->letter && word[2] == '\0';
}

/* Also gives the place for its value. */
static const struct verb_option *find_option(struct invocation *run, const char *word,
                                             const char ***place)
{
    for (size_t i = 0; i < count_options(run->verb); i++) {
        *place = &run->given[i];
        if (is_spelling_of(&run->verb->options[i], word))
            return &run->verb->options[i];
    }
    *place = &run->host;
    return is_spelling_of(&host_option, word) ? &host_option : NULL;
}

/* Switches may be run together, as in -lj. */
static bool take_switches(struct invocation *run, const char *word)
{
    if (word[0] != '-' || word[1] == '\0')
        return false;
    for (const char *letter = word + 1; *letter != '\0'; letter++) {
        const char **place;
        const struct verb_option *option = find_option(run, (char[]){'-', *letter, 0}, &place);
        if (option == NULL || option->value != NULL || *place != NULL)
            return false;
        *place = "";
    }
    return true;
}

static int check_actions(const struct invocation *run)
{
    const struct verb *verb = run->verb;
    size_t actions = 0;

    for (size_t i = 0; i < count_options(verb); i++)
        actions += verb->options[i].is_action && run->given[i] != NULL;
    if (actions == 1 || !has_actions(verb))
        return OUTCOME_OK;
    return parse_error(verb, verb->name,
                       actions == 0 ? "an action is required" : "only one action may be given");
}

bool options_parse(struct invocation *run, int count, char **arguments, int *outcome)
{
    *outcome = OUTCOME_OK;
    for (int i = 0; i < count && *outcome == OUTCOME_OK; i++) {
        const char *word = arguments[i], **place;
        const struct verb_option *option = find_option(run, word, &place);
        if (is_spelling_of(&help_option, word)) {
            print_usage(run->verb, stdout);
            return false;
        }
        if (option == NULL) {
            if (!take_switches(run, word))
                *outcome = parse_error(run->verb, word, "there is no such flag");
        } else if (*place != NULL && (option->value == NULL || !strstr(option->value, REPEATED))) {
            *outcome = parse_error(run->verb, word, "it is given twice");
        } else if (option->value != NULL && i + 1 == count) {
            *outcome = parse_error(run->verb, word, "its value is missing");
        } else if (*place != NULL) {
            *place = arena_printf(&run->arena, "%s;%s", *place, arguments[++i]);
        } else {
            *place = option->value != NULL ? arguments[++i] : "";
        }
    }
    if (*outcome == OUTCOME_OK)
        *outcome = check_actions(run);
    return *outcome == OUTCOME_OK;
}

const char *option_text(const struct invocation *run, const char *name)
{
    size_t count = count_options(run->verb), i = 0;

    while (i < count && strcmp(run->verb->options[i].name, name) != 0)
        i++;
    assert(i < count);
    return run->given[i];
}

bool option_asks_for_json(const struct invocation *run)
{
    for (size_t i = 0; i < count_options(run->verb); i++) {
        if (strcmp(run->verb->options[i].name, "json") == 0)
            return run->given[i] != NULL;
    }
    return false;
}

bool option_given(const struct invocation *run, const char *name)
{
    return option_text(run, name) != NULL;
}

int option_number(const struct invocation *run, const char *name, int64_t min, int64_t max,
                  int64_t *out)
{
    const char *text = option_text(run, name);
    int64_t number;

    if (text == NULL)
        return OUTCOME_OK;
    if (!parse_integer(text, INT64_MIN, INT64_MAX, &number))
        return parse_error(run->verb, text, "a whole number is expected");
    if (number < min || number > max)
        return fail_usage("--%s must be from %" PRId64 " to %" PRId64, name, min, max);
    *out = number;
    return OUTCOME_OK;
}

bool letters_are_among(const char *letters, const char *allowed)
{
    for (const char *letter = letters; *letter != '\0'; letter++) {
        if (strchr(allowed, *letter) == NULL || strchr(letter + 1, *letter) != NULL)
            return false;
    }
    return letters[0] != '\0';
}
