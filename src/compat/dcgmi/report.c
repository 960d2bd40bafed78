#include "compat/dcgmi/report.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

struct report_node *report_new(void)
{
    struct arena *arena = xcalloc(1, sizeof(*arena));
    struct report_node *report = arena_alloc(arena, 1, sizeof(*report));

    report->arena = arena;
    return report;
}

void report_free(struct report_node *report)
{
    struct arena *arena = report->arena;

    arena_free(arena);
    free(arena);
}

void report_title(struct report_node *report, const char *format, ...)
{
    char title[256];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(title, sizeof(title), format, arguments);
    va_end(arguments);
    node_continue(report, title);
}

struct report_node *node_find(const struct report_node *parent, const char *key)
{
    FOR_EACH_NODE(child, parent) {
        if (strcmp(child->key, key) == 0)
            return child;
    }
    return NULL;
}

struct report_node *node_add(struct report_node *parent, const char *key, const char *value)
{
    struct arena *arena = parent->arena;
    struct report_node **place = &parent->first_child;

    while (*place != NULL && strcmp((*place)->key, key) != 0)
        place = &(*place)->next;
    if (*place == NULL) {
        *place = arena_alloc(arena, 1, sizeof(**place));
        **place = (struct report_node){.arena = arena, .key = arena_text(arena, key)};
    }
    if (value != NULL)
        (*place)->value = arena_text(arena, value);
    return *place;
}

struct report_node *node_add_number(struct report_node *parent, const char *key, int64_t value)
{
    return node_add(parent, key, arena_printf(parent->arena, "%" PRId64, value));
}

void node_continue(struct report_node *node, const char *line)
{
    *ARRAY_ADD(node->arena, &node->overflow) = arena_text(node->arena, line);
}

void node_add_line(struct report_node *node, const char *line)
{
    if (node->value == NULL)
        node->value = arena_text(node->arena, line);
    else
        node_continue(node, line);
}
