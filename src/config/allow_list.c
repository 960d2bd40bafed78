#include "config/allow_list.h"

#include "base/log.h"

#include <stdlib.h>
#include <string.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

enum {
    MAX_PATTERNS = 256,
    MAX_PATTERN_LENGTH = 1024,
    MAX_STEPS = 100000, /* from each place in the key */
    MAX_HEAP_KIB = 1024,
};

/* Where RE2 and PCRE2 differ: $ is only the very end, and groups may share a name. */
#define AS_IN_RE2 (PCRE2_UTF | PCRE2_DOLLAR_ENDONLY | PCRE2_ALT_CIRCUMFLEX | PCRE2_DUPNAMES)

/* Parts of a pattern. */
#define ESCAPE "\\\\Q.*?(?:\\\\E|$)|\\\\[pP]\\{[^}]*\\}|\\\\."
#define CLASS "\\[\\^?+\\]?+(?:\\[:\\^?\\w+:\\]|\\\\.|[^]])*+\\]"
#define COUNT "\\{\\d+,?\\d*\\}"
#define SKIPPING(parts) "|(?:" parts ")(*SKIP)(*FAIL)"

/* The comma of {1,3}, [a,b] or \, belongs to its pattern. */
#define SEPARATOR "," SKIPPING(ESCAPE "|" CLASS "|" COUNT)

/* The two forms that RE2 takes and PCRE2 refuses. */
static const struct {
    const char *form, *replacement;
} respellings[] = {
    /* [\w-.] */
    {"(\\\\[dDsSwW]|\\\\[pP](?:\\{[^}]*\\}|\\w)|:\\])-" SKIPPING(ESCAPE), "$1\\-"},
    /* ^* */
    {"([$^]|\\\\[AbBz])(?=[*+?]|" COUNT ")" SKIPPING(ESCAPE "|" CLASS), "(?:$1)"},
};

struct pattern {
    char *text;
    pcre2_code *code;
    bool warned;
};

struct allow_list {
    struct pattern patterns[MAX_PATTERNS];
    size_t count;
    pcre2_match_context *limits;
    pcre2_match_data *match;
};

struct message {
    char text[128];
};

static struct message message_of(int failure)
{
    struct message message = {""};

    pcre2_get_error_message(failure, (PCRE2_UCHAR *)message.text, sizeof(message.text));
    return message;
}

static pcre2_code *compile(const char *pattern, uint32_t options, int *failure)
{
    PCRE2_SIZE offset;

    return pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED, options, failure, &offset,
                         NULL);
}

static void respell(char *text, size_t size)
{
    for (size_t i = 0; i < ARRAY_LEN(respellings); i++) {
        pcre2_code *form = compile(respellings[i].form, PCRE2_DOTALL, &(int){0});
        char *before = xstrdup(text);

        if (pcre2_substitute(form, (PCRE2_SPTR)before, PCRE2_ZERO_TERMINATED, 0,
                             PCRE2_SUBSTITUTE_GLOBAL, NULL, NULL,
                             (PCRE2_SPTR)respellings[i].replacement, PCRE2_ZERO_TERMINATED,
                             (PCRE2_UCHAR *)text, &(PCRE2_SIZE){size}) < 0)
            text_copy(text, size, before);
        free(before);
        pcre2_code_free(form);
    }
}

static bool add_pattern(struct allow_list *list, const char *start, size_t length,
                        struct buffer *error)
{
    char text[MAX_PATTERN_LENGTH + 1], respelt[4 * MAX_PATTERN_LENGTH];
    int failure;

    if (list->count == MAX_PATTERNS || length > MAX_PATTERN_LENGTH) {
        buffer_printf(error, "the limit is %d patterns of %d characters", MAX_PATTERNS,
                      MAX_PATTERN_LENGTH);
        return false;
    }
    text_copy(text, length + 1, start);
    TEXT_COPY(respelt, text);
    respell(respelt, sizeof(respelt));
    pcre2_code *code = compile(respelt, AS_IN_RE2, &failure);
    if (code == NULL) {
        buffer_printf(error, "\"%.200s\" is not a valid pattern: %s", text,
                      message_of(failure).text);
        return false;
    }
    list->patterns[list->count++] = (struct pattern){xstrdup(text), code, false};
    return true;
}

static bool add_patterns(struct allow_list *list, const char *rest, struct buffer *error)
{
    pcre2_code *separator = compile(SEPARATOR, PCRE2_DOTALL, &(int){0});
    bool well = true;

    while (well && *(rest += strspn(rest, ", ")) != '\0') {
        size_t length = strnlen(rest, MAX_PATTERN_LENGTH + 1);

        if (pcre2_match(separator, (PCRE2_SPTR)rest, length, 0, 0, list->match, NULL) >= 0)
            length = pcre2_get_ovector_pointer(list->match)[0];
        well = add_pattern(list, rest, length, error);
        rest += length;
    }
    pcre2_code_free(separator);
    return well;
}

struct allow_list *allow_list_new(const char *patterns, struct buffer *error)
{
    struct allow_list *list = xcalloc(1, sizeof(*list));

    list->limits = pcre2_match_context_create(NULL);
    list->match = pcre2_match_data_create(1, NULL);
    pcre2_set_match_limit(list->limits, MAX_STEPS);
    pcre2_set_heap_limit(list->limits, MAX_HEAP_KIB);
    bool well = add_patterns(list, patterns, error);
    if (well && list->count > 0)
        return list;
    if (well)
        buffer_add(error, "it holds no pattern");
    allow_list_free(list);
    return NULL;
}

void allow_list_free(struct allow_list *list)
{
    if (list == NULL)
        return;
    for (size_t i = 0; i < list->count; i++) {
        free(list->patterns[i].text);
        pcre2_code_free(list->patterns[i].code);
    }
    pcre2_match_context_free(list->limits);
    pcre2_match_data_free(list->match);
    free(list);
}

static int search(struct allow_list *list, const struct pattern *pattern, const char *key)
{
    return pcre2_match(pattern->code, (PCRE2_SPTR)key, PCRE2_ZERO_TERMINATED, 0, 0, list->match,
                       list->limits);
}

bool allow_list_matches(struct allow_list *list, const char *text, bool *gave_up)
{
    for (size_t i = 0; i < list->count; i++) {
        int result = search(list, &list->patterns[i], text);
        if (result >= 0)
            return true;
        *gave_up |= result != PCRE2_ERROR_NOMATCH;
    }
    return false;
}

bool allow_list_has(struct allow_list *list, const char *key)
{
    for (size_t i = 0; list != NULL && i < list->count; i++) {
        struct pattern *pattern = &list->patterns[i];
        int result = search(list, pattern, key);
        if (result >= 0)
            return true;
        if (result != PCRE2_ERROR_NOMATCH && !pattern->warned) {
            pattern->warned = true;
            log_warn("the pattern \"%.200s\" does not allow the pod label \"%.200s\", nor others "
                     "on which it gives up: %s; write it without a repeat inside a repeat",
                     pattern->text, key, message_of(result).text);
        }
    }
    return list == NULL;
}
