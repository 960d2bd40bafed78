/* Only a word that is known to name a program or a script is kept. In doubt, it is left out. */
#include "tools/capture/command_line.h"

#include "base/text.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

static const char *const interpreters[] = {
    "python", "python[23]", "python[23].*", "sh",      "bash",     "dash",      "zsh", "perl",
    "ruby",   "node",       "julia",        "Rscript", "torchrun", "deepspeed", NULL};
static const char *const scripts[] = {"?*.py", "?*.sh", "?*.pl", "?*.rb",
                                      "?*.js", "?*.jl", "?*.R",  NULL};

static bool is_option(const char *word)
{
    return word[0] == '-';
}

static bool is_assignment(const char *word)
{
    return strchr(word, '=') != NULL;
}

static bool names_one_of(const char *word, const char *const *patterns)
{
    while (*patterns != NULL && fnmatch(*patterns, basename(word), 0) != 0)
        patterns++;
    return *patterns != NULL && !is_option(word) && !is_assignment(word);
}

/* Steps over env, its variables and its plain options. */
static char *const *skip_environment(char *const *word)
{
    for (; *word != NULL; word++) {
        if ((strcmp(*word, "-u") == 0 || strcmp(*word, "-C") == 0) && word[1] != NULL)
            word++;
        else if (strcmp(basename(*word), "env") != 0 && strcmp(*word, "-i") != 0 &&
                 strcmp(*word, "--") != 0 && (is_option(*word) || !is_assignment(*word)))
            break;
    }
    return word;
}

/* Where the quotes are lost, the word after A=b may be the rest of its value, as in "Bearer x". */
static bool may_end_a_value(char *const *word)
{
    if (!is_assignment(word[-1]) || word[1] == NULL || names_one_of(*word, interpreters) ||
        names_one_of(*word, scripts))
        return false;
    return !is_option(word[1]) || strstr(word[-1], "=-") != NULL;
}

/* NULL if there is none. */
static const char *find_script(char *const *program)
{
    bool interprets = names_one_of(*program, interpreters);

    if (names_one_of(*program, scripts))
        return NULL;
    if (interprets && program[1] != NULL && !is_option(program[1]) && !is_assignment(program[1]))
        return program[1];
    /* What follows -c is code. */
    for (char *const *word = program + 1; *word != NULL && strcmp(*word, "-c") != 0; word++) {
        bool may_be_a_value = !interprets && is_option(word[-1]);
        if (!may_be_a_value && names_one_of(*word, scripts))
            return *word;
        if (strcmp(word[-1], "-m") == 0 && strncmp(basename(*program), "python", 6) == 0)
            return *word;
        interprets = interprets || names_one_of(*word, interpreters);
    }
    return NULL;
}

static void store_names(struct capture_header *header, char *const *words, bool quotes_are_lost)
{
    char *const *program = skip_environment(words);
    bool is_known = *program != NULL && !is_option(*program) &&
                    !(quotes_are_lost && program != words && may_end_a_value(program));
    const char *script = is_known ? find_script(program) : NULL;
    const char *name = is_known ? basename(*program) : program != words ? "env" : "";

    snprintf(header->command, sizeof(header->command), "%s%s%s", name, script ? " " : "",
             script ? basename(script) : "");
    header->command_is_short = 1;
}

static void store_words(struct capture_header *header, char *const *words)
{
    struct buffer line = {0};

    for (char *const *word = words; *word != NULL; word++)
        buffer_printf(&line, "%s%s", word == words ? "" : " ", *word);
    TEXT_COPY(header->command, line.data ? line.data : "");
    header->command_is_short = 0;
    buffer_free(&line);
}

void command_line_store(struct capture_header *header, char *const *words, bool whole)
{
    if (whole)
        store_words(header, words);
    else
        store_names(header, words, false);
    text_make_printable(header->command);
}

void command_line_shorten(struct capture_header *header)
{
    char line[sizeof(header->command)], *rest = NULL;
    char *words[sizeof(line) / 2 + 1] = {0};
    size_t count = 0;

    if (header->command_is_short)
        return;
    TEXT_COPY(line, header->command);
    for (char *word = strtok_r(line, " ", &rest); word != NULL; word = strtok_r(NULL, " ", &rest))
        words[count++] = word;
    store_names(header, words, true);
}
