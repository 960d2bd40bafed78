#include "yaml/tree.h"

#include <string.h>
#include <yaml.h>

enum {
    MAX_DEPTH = 16,
    MAX_ANCHORS = 256,
    MAX_MAP_ENTRIES = 256,
};

#define TOO_DEEP "is nested more than 16 deep"

struct yaml_reader {
    struct arena *arena;
    const struct buffer *text;
    yaml_document_t document;
    struct yaml_item *root;
    const yaml_node_t *open[MAX_DEPTH]; /* the collections that are being copied */
    size_t depth;
    size_t bytes, max_kib;
    size_t line; /* of the mistake */
    struct buffer *error;
};

static bool fail(struct yaml_reader *reader, yaml_mark_t at, const char *name, const char *problem)
{
    reader->line = at.line + 1;
    buffer_printf(reader->error, "%.64s %s", name != NULL ? name : "the file", problem);
    return false;
}

static const yaml_node_t *node_at(struct yaml_reader *reader, int index)
{
    return yaml_document_get_node(&reader->document, index);
}

/* NULL for a collection, and for text that a NUL would cut short. */
static const char *text_of(const yaml_node_t *node)
{
    if (node->type != YAML_SCALAR_NODE)
        return NULL;
    const char *text = (const char *)node->data.scalar.value;
    return strlen(text) == node->data.scalar.length ? text : NULL;
}

static bool is_plain(const yaml_node_t *node, const char *word)
{
    const char *text = text_of(node);

    return text != NULL && node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
           strcasecmp(text, word) == 0;
}

static bool is_empty(const yaml_node_t *node)
{
    return (node->type == YAML_SCALAR_NODE && node->data.scalar.length == 0) ||
           is_plain(node, "~") || is_plain(node, "null");
}

static bool is_open(const struct yaml_reader *reader, const yaml_node_t *node)
{
    for (size_t i = 0; i < reader->depth; i++)
        if (reader->open[i] == node)
            return true;
    return false;
}

/* An alias takes three bytes of the file, and may stand for all the rest. */
static bool count_in(struct yaml_reader *reader, const yaml_node_t *node)
{
    reader->bytes += 1 + (node->type == YAML_SCALAR_NODE ? node->data.scalar.length : 0);
    if (reader->bytes <= reader->max_kib * 1024)
        return true;
    return fail(reader, node->start_mark, NULL,
                arena_printf(reader->arena, "is larger than %zu KiB with its aliases expanded",
                             reader->max_kib));
}

static bool enter(struct yaml_reader *reader, const yaml_node_t *node)
{
    if (reader->depth == MAX_DEPTH)
        return fail(reader, node->start_mark, NULL, TOO_DEEP);
    reader->open[reader->depth++] = node;
    return true;
}

static bool check_keys(struct yaml_reader *reader, const yaml_node_t *node, const char *name)
{
    const yaml_node_pair_t *first = node->data.mapping.pairs.start;

    for (const yaml_node_pair_t *pair = first; pair < node->data.mapping.pairs.top; pair++) {
        const yaml_node_t *key = node_at(reader, pair->key);
        const char *text = text_of(key);
        if (pair - first == MAX_MAP_ENTRIES)
            return fail(reader, key->start_mark, name, "has more than 256 entries");
        if (text == NULL)
            return fail(reader, key->start_mark, name, "has a key that is not text");
        if (!count_in(reader, key))
            return false;
        for (const yaml_node_pair_t *earlier = first; earlier < pair; earlier++)
            if (strcmp((const char *)node_at(reader, earlier->key)->data.scalar.value, text) == 0)
                return fail(reader, key->start_mark, text, "is given twice");
    }
    return true;
}

static struct yaml_item *add_child(struct yaml_reader *reader, struct yaml_item *parent,
                                   struct yaml_item **place, const yaml_node_t *start)
{
    *place = arena_alloc(reader->arena, 1, sizeof(**place));
    **place = (struct yaml_item){
        .parent = parent, .position = parent->count++, .line = start->start_mark.line + 1};
    return *place;
}

/* NOLINTBEGIN(misc-no-recursion): MAX_DEPTH bounds it */
static bool copy_node(struct yaml_reader *reader, const yaml_node_t *node, struct yaml_item *item);
static bool copy_entries(struct yaml_reader *reader, const yaml_node_t *node,
                         struct yaml_item *map);

/* A key that the map has already came from a place that goes before this one. */
static bool copy_entry(struct yaml_reader *reader, const yaml_node_pair_t *pair,
                       struct yaml_item *map)
{
    const yaml_node_t *key = node_at(reader, pair->key);
    const char *text = (const char *)key->data.scalar.value;
    struct yaml_item **place = &map->first;

    for (; *place != NULL; place = &(*place)->next)
        if (strcmp((*place)->key, text) == 0)
            return true;
    if (map->count == MAX_MAP_ENTRIES)
        return fail(reader, key->start_mark, map->key, "has more than 256 entries");
    add_child(reader, map, place, key)->key = arena_text(reader->arena, text);
    return copy_node(reader, node_at(reader, pair->value), *place);
}

static bool merge_map(struct yaml_reader *reader, const yaml_node_t *node, struct yaml_item *map)
{
    if (node->type != YAML_MAPPING_NODE || is_open(reader, node))
        return fail(reader, node->start_mark, "<<", "must name another map, or a list of them");
    if (!count_in(reader, node) || !enter(reader, node) || !copy_entries(reader, node, map))
        return false;
    reader->depth--;
    return true;
}

static bool merge(struct yaml_reader *reader, const yaml_node_t *node, struct yaml_item *map)
{
    if (node->type != YAML_SEQUENCE_NODE)
        return merge_map(reader, node, map);
    for (const int *at = node->data.sequence.items.start; at < node->data.sequence.items.top; at++)
        if (!merge_map(reader, node_at(reader, *at), map))
            return false;
    return true;
}

static bool copy_entries(struct yaml_reader *reader, const yaml_node_t *node, struct yaml_item *map)
{
    const yaml_node_t *merged = NULL;

    if (!check_keys(reader, node, map->key))
        return false;
    for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start;
         pair < node->data.mapping.pairs.top; pair++) {
        if (is_plain(node_at(reader, pair->key), "<<"))
            merged = node_at(reader, pair->value);
        else if (!copy_entry(reader, pair, map))
            return false;
    }
    return merged == NULL || merge(reader, merged, map);
}

static bool copy_items(struct yaml_reader *reader, const yaml_node_t *node, struct yaml_item *list)
{
    struct yaml_item **place = &list->first;

    for (const int *at = node->data.sequence.items.start; at < node->data.sequence.items.top;
         at++) {
        if (!copy_node(reader, node_at(reader, *at),
                       add_child(reader, list, place, node_at(reader, *at))))
            return false;
        place = &(*place)->next;
    }
    return true;
}

static bool copy_node(struct yaml_reader *reader, const yaml_node_t *node, struct yaml_item *item)
{
    if (!count_in(reader, node))
        return false;
    if (is_empty(node))
        return true;
    if (text_of(node) != NULL) {
        item->kind = ITEM_TEXT;
        item->text = arena_text(reader->arena, text_of(node));
        return true;
    }
    if (node->type == YAML_SCALAR_NODE || is_open(reader, node)) {
        item->kind = ITEM_UNUSABLE;
        return true;
    }
    item->kind = node->type == YAML_MAPPING_NODE ? ITEM_MAP : ITEM_LIST;
    if (!enter(reader, node) ||
        !(item->kind == ITEM_MAP ? copy_entries : copy_items)(reader, node, item))
        return false;
    reader->depth--;
    return true;
}
/* NOLINTEND(misc-no-recursion) */

static size_t line_at(const struct buffer *text, size_t offset)
{
    size_t line = 1;

    for (size_t at = 0; at < offset && at < text->length; at++)
        line += text->data[at] == '\n';
    return line;
}

static bool read_documents(struct yaml_reader *reader, yaml_parser_t *parser)
{
    bool well = true;

    for (bool first = true; well && !parser->stream_end_produced; first = false) {
        if (!yaml_parser_load(parser, &reader->document)) {
            /* For a mistake in the encoding, libyaml gives only an offset. */
            reader->line = parser->error == YAML_READER_ERROR
                               ? line_at(reader->text, parser->problem_offset)
                               : parser->problem_mark.line + 1;
            buffer_printf(reader->error, "this is not YAML: %s",
                          parser->problem != NULL ? parser->problem : "out of memory");
            return false;
        }
        const yaml_node_t *root = yaml_document_get_root_node(&reader->document);
        if (root != NULL && !is_empty(root)) {
            reader->root->line = root->start_mark.line + 1;
            well = first ? copy_node(reader, root, reader->root)
                         : fail(reader, root->start_mark, NULL, "has a second document");
        }
        yaml_document_delete(&reader->document);
    }
    return well;
}

static const char *token_problem(yaml_token_type_t type, int *depth, int *anchors)
{
    switch (type) {
    case YAML_BLOCK_MAPPING_START_TOKEN:
    case YAML_BLOCK_SEQUENCE_START_TOKEN:
    case YAML_FLOW_MAPPING_START_TOKEN:
    case YAML_FLOW_SEQUENCE_START_TOKEN:
        return ++*depth > MAX_DEPTH ? TOO_DEEP : NULL;
    case YAML_BLOCK_END_TOKEN:
    case YAML_FLOW_MAPPING_END_TOKEN:
    case YAML_FLOW_SEQUENCE_END_TOKEN:
        *depth -= *depth > 0;
        return NULL;
    case YAML_ANCHOR_TOKEN:
        return ++*anchors > MAX_ANCHORS ? "has more than 256 anchors" : NULL;
    case YAML_TAG_DIRECTIVE_TOKEN:
        return "may not have a %TAG directive";
    default:
        return NULL;
    }
}

/*
 * libyaml's time grows with the square of the depth and of the anchors, and it copies a %TAG prefix
 * into every node that uses it. Mistakes of syntax are left for read_documents to describe.
 */
static bool check_tokens(struct yaml_reader *reader, yaml_parser_t *parser)
{
    const char *problem = NULL;
    int depth = 0;
    int anchors = 0;
    yaml_token_t token;

    while (problem == NULL && !parser->stream_end_produced && yaml_parser_scan(parser, &token)) {
        problem = token_problem(token.type, &depth, &anchors);
        if (problem != NULL)
            fail(reader, token.start_mark, NULL, problem);
        yaml_token_delete(&token);
    }
    return problem == NULL;
}

static bool run_pass(struct yaml_reader *reader,
                     bool (*pass)(struct yaml_reader *, yaml_parser_t *))
{
    yaml_parser_t parser;

    if (!yaml_parser_initialize(&parser)) {
        buffer_add(reader->error, "out of memory");
        return false;
    }
    yaml_parser_set_input_string(&parser, (const unsigned char *)reader->text->data,
                                 reader->text->length);
    bool well = pass(reader, &parser);
    yaml_parser_delete(&parser);
    return well;
}

const struct yaml_item *yaml_tree_read(struct arena *arena, const struct buffer *text,
                                       size_t max_kib, size_t *line, struct buffer *error)
{
    struct yaml_reader reader = {
        .arena = arena, .text = text, .max_kib = max_kib, .line = 1, .error = error};

    reader.root = arena_alloc(arena, 1, sizeof(*reader.root));
    reader.root->line = 1;
    bool well =
        text->length == 0 || (run_pass(&reader, check_tokens) && run_pass(&reader, read_documents));
    *line = reader.line;
    return well ? reader.root : NULL;
}

const struct yaml_item *yaml_find(const struct yaml_item *map, const char *keys)
{
    while (map != NULL && map->kind == ITEM_MAP) {
        size_t length = strcspn(keys, ".");
        const struct yaml_item *item = map->first;
        while (item != NULL && (strncmp(item->key, keys, length) != 0 || item->key[length] != '\0'))
            item = item->next;
        if (keys[length] == '\0')
            return item != NULL && item->kind != ITEM_EMPTY ? item : NULL;
        map = item;
        keys += length + 1;
    }
    return NULL;
}

bool yaml_read_switch(const char *text, bool *out)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on"};

    for (size_t i = 0; i < ARRAY_LEN(words); i++) {
        if (strcasecmp(text, words[i]) == 0) {
            *out = i % 2 == 1;
            return true;
        }
    }
    return false;
}

static void point_out(const struct buffer *text, const char *bytes, const char *name,
                      struct buffer *error)
{
    const char *found = text->length > 0 ? strstr(text->data, bytes) : NULL;

    if (found != NULL)
        buffer_printf(error, "; line %zu has %s, which cannot stand for a space",
                      line_at(text, (size_t)(found - text->data) + strlen(bytes)), name);
}

void yaml_point_out_blanks(const struct buffer *text, struct buffer *error)
{
    point_out(text, "\n\t", "a leading tab", error);
    point_out(text, "\xc2\xa0", "a no-break space", error);
}
