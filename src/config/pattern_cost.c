#include "config/pattern_cost.h"

#include <stdlib.h>
#include <string.h>

enum {
    CEILING = 1000000
};

/* The closing bracket, or the last character if there is none. */
static const char *bracket_end(const char *at)
{
    const char *first = at + 1 + (at[1] == '^');

    for (at = first; *at != '\0' && (*at != ']' || at == first); at++) {
        const char *inner_end = at[0] == '[' && at[1] != '\0' && strchr(":.=", at[1]) != NULL
                                    ? strstr(at + 2, (char[]){at[1], ']', '\0'})
                                    : NULL;
        if (inner_end != NULL)
            at = inner_end + 1;
    }
    return *at != '\0' ? at : at - 1;
}

/* Changes the cost of the last item to that of its copies, and the total with it. */
static void repeat(struct pattern_cost *total, struct pattern_cost *last, int64_t copies)
{
    struct pattern_cost before = *last;

    copies = min_i64(max_i64(copies, 1), CEILING);
    last->items = min_i64(last->items * copies, CEILING);
    last->anchors = min_i64(last->anchors * copies, CEILING);
    total->items += last->items - before.items;
    total->anchors += last->anchors - before.anchors;
}

struct pattern_cost pattern_cost(const char *pattern)
{
    /* The total as it was at each open parenthesis. */
    struct pattern_cost *opened = xcalloc(strlen(pattern), sizeof(*opened));
    struct pattern_cost total = {0}, last = {0};
    int64_t most_anchors = 0;
    size_t depth = 0;

    for (const char *at = pattern; *at != '\0'; at++) {
        if (*at == '{' || *at == '+') {
            repeat(&total, &last, *at == '+' ? 2 : strtoll(at + 1, NULL, 10));
            at += *at == '{' && strchr(at, '}') != NULL ? strcspn(at, "}") : 0;
        } else if (*at == '*' || *at == '?') {
            total.items++;
            last.items++;
        } else if (*at == ')' && depth > 0) {
            struct pattern_cost start = opened[--depth];
            last = (struct pattern_cost){min_i64(total.items - start.items, CEILING),
                                         min_i64(total.anchors - start.anchors, CEILING)};
        } else {
            if (*at == '(')
                opened[depth++] = total;
            else if (*at == '|' && depth == 0)
                total.anchors = 0;
            else if (*at == '[')
                at = bracket_end(at);
            last = (struct pattern_cost){1, *at == '^' || *at == '$'};
            total.items++;
            total.anchors += last.anchors;
        }
        most_anchors = max_i64(most_anchors, total.anchors);
    }
    free(opened);
    return (struct pattern_cost){min_i64(total.items, CEILING), min_i64(most_anchors, CEILING)};
}

/* Which parts of a group can match the empty text. */
struct emptiness {
    bool earlier_alternative, before_last, last;
};

bool pattern_loops_on_nothing(const char *pattern)
{
    static const struct emptiness fresh = {.before_last = true, .last = true};
    struct emptiness *groups = xcalloc(strlen(pattern) + 1, sizeof(*groups)), *group = groups;
    bool loops = false;

    *group = fresh;
    for (const char *at = pattern; *at != '\0' && !loops; at++) {
        bool so_far = group->before_last && group->last;
        if (*at == '*' || *at == '+' || *at == '?') {
            loops = *at != '?' && group->last;
            group->last |= *at != '+';
        } else if (*at == '{') {
            group->last |= strtoll(at + 1, NULL, 10) == 0;
            at += strchr(at, '}') != NULL ? strcspn(at, "}") : 0;
        } else if (*at == '|') {
            *group = (struct emptiness){group->earlier_alternative || so_far, true, true};
        } else if (*at == ')' && group > groups) {
            group[-1].last = group->earlier_alternative || so_far;
            group--;
        } else {
            group->before_last = so_far;
            group->last = *at == '^' || *at == '$';
            if (*at == '(')
                *++group = fresh;
            else if (*at == '[')
                at = bracket_end(at);
        }
    }
    free(groups);
    return loops;
}
