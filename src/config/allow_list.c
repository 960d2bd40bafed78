#include "config/allow_list.h"

#include "config/pattern_cost.h"

#include <ctype.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_PATTERNS = 256,
    MAX_PATTERN_LENGTH = 1024,
    MAX_ANCHORS = 8,
};

struct allow_list {
    regex_t patterns[MAX_PATTERNS];
    size_t count;
};

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* POSIX would read an escape that it does not know as the letter itself, so those are refused. */
static bool translate_escape(char escaped, bool in_brackets, struct buffer *out)
{
    if (escaped == 'd' || escaped == 'w')
        buffer_printf(out, in_brackets ? "%s" : "[%s]", escaped == 'd' ? "0-9" : "[:alnum:]_");
    else if (ispunct((unsigned char)escaped))
        buffer_printf(out, in_brackets ? "[.%c.]" : "[[.%c.]]", escaped);
    else
        return false;
    return true;
}

static bool translate(const char *pattern, struct buffer *out)
{
    bool in_brackets = false;

    buffer_add(out, "");
    for (const char *c = pattern; *c != '\0'; c++) {
        const char *class_end = in_brackets && starts_with(c, "[:") ? strstr(c, ":]") : NULL;

        if (*c == '\\') {
            if (!translate_escape(*++c, in_brackets, out))
                return false;
        } else if (class_end != NULL) {
            buffer_append(out, c, (size_t)(class_end + 2 - c));
            c = class_end + 1;
        } else if (!in_brackets && starts_with(c, "(?:")) {
            buffer_add(out, "(");
            c += 2;
        } else if (!in_brackets && (starts_with(c, "+?") || starts_with(c, "}?"))) {
            /* Laziness does not change whether it matches, but POSIX would make it optional. */
            buffer_append(out, c++, 1);
        } else {
            in_brackets = *c == '[' || (in_brackets && *c != ']');
            buffer_append(out, c, 1);
        }
    }
    return true;
}

static bool compile(regex_t *out, const char *pattern, struct buffer *posix, struct buffer *error)
{
    bool any_case = starts_with(pattern, "(?i)");
    char cause[128] = "only \\d, \\w and punctuation can be escaped";

    if (translate(pattern + (any_case ? strlen("(?i)") : 0), posix)) {
        struct pattern_cost cost = pattern_cost(posix->data);
        if (cost.items > MAX_PATTERN_LENGTH || cost.anchors > MAX_ANCHORS) {
            buffer_printf(error,
                          "with its repeats written out, \"%.200s\" is past the limit of %d "
                          "characters, or of %d anchors in one alternative",
                          pattern, MAX_PATTERN_LENGTH, MAX_ANCHORS);
            return false;
        }
        if (pattern_loops_on_nothing(posix->data)) {
            buffer_printf(
                error, "\"%.200s\" is not a valid pattern: * and + cannot repeat what may be empty",
                pattern);
            return false;
        }
        int failure =
            regcomp(out, posix->data, REG_EXTENDED | REG_NOSUB | (any_case ? REG_ICASE : 0));
        if (failure == 0)
            return true;
        regerror(failure, NULL, cause, sizeof(cause));
    }
    buffer_printf(error, "\"%.200s\" is not a valid pattern: %s", pattern, cause);
    return false;
}

static bool add_pattern(struct allow_list *list, const char *pattern, struct buffer *error)
{
    struct buffer posix = {0};

    if (list->count == MAX_PATTERNS || strlen(pattern) > MAX_PATTERN_LENGTH) {
        buffer_printf(error, "the limit is %d patterns of %d characters", MAX_PATTERNS,
                      MAX_PATTERN_LENGTH);
        return false;
    }
    bool compiled = compile(&list->patterns[list->count], pattern, &posix, error);
    buffer_free(&posix);
    list->count += compiled;
    return compiled;
}

struct allow_list *allow_list_new(const char *patterns, struct buffer *error)
{
    struct allow_list *list = xcalloc(1, sizeof(*list));
    char *copy = xstrdup(patterns);
    char *rest = NULL;
    bool well = true;

    for (char *pattern = strtok_r(copy, ",", &rest); well && pattern != NULL;
         pattern = strtok_r(NULL, ",", &rest)) {
        pattern += strspn(pattern, " ");
        well = *pattern == '\0' || add_pattern(list, pattern, error);
    }
    free(copy);
    if (well && list->count > 0)
        return list;
    if (well)
        buffer_add(error, "it holds no pattern");
    allow_list_free(list);
    return NULL;
}

void allow_list_free(struct allow_list *list)
{
    for (size_t i = 0; list != NULL && i < list->count; i++)
        regfree(&list->patterns[i]);
    free(list);
}

bool allow_list_has(const struct allow_list *list, const char *key)
{
    for (size_t i = 0; list != NULL && i < list->count; i++)
        if (regexec(&list->patterns[i], key, 0, NULL, 0) == 0)
            return true;
    return list == NULL;
}
