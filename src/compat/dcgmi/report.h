/* What a verb has to show, which layout.h prints as a table and report_json.h as JSON. */
#pragma once

#include "base/optional.h"

/* A report is titles and a tree of nodes, which keep the order in which they were added. */
struct report_node {
    struct arena *arena; /* the report's, which holds every node */
    const char *key;
    const char *value;   /* or NULL */
    text_array overflow; /* the lines after the value; for the report itself, its titles */
    struct report_node *first_child, *next;
};

#define FOR_EACH_NODE(node, parent) \
    for (struct report_node *node = (parent)->first_child; node != NULL; node = node->next)

/* Printing a report frees it. Any text is safe to pass, and is copied. */
struct report_node *report_new(void);
void report_free(struct report_node *report);
void report_title(struct report_node *report, const char *format, ...) PRINTF_LIKE(2, 3);

/* Finds or adds a node under a report or another node. A `value` of NULL leaves its value alone. */
struct report_node *node_add(struct report_node *parent, const char *key, const char *value);
struct report_node *node_add_number(struct report_node *parent, const char *key, int64_t value);
void node_continue(struct report_node *node, const char *line);
void node_add_line(struct report_node *node, const char *line); /* the first is its value */

/* NULL if there is none. */
struct report_node *node_find(const struct report_node *parent, const char *key);
