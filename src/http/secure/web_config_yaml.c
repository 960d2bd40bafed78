#include "http/secure/web_config_yaml.h"

#include "base/clock.h"

#include <string.h>
#include <yaml.h>

enum {
    MAX_DEPTH = 16,
    MAX_ANCHORS = 256,
    MAX_EXPANDED_BYTES = 128 * 1024,
};

enum yaml_kind {
    TEXT,
    BOOLEAN,
    DURATION,
    COUNT,
    LIST,
    MAP,
    SECTION
};

struct yaml_key {
    const char *name; /* NULL ends a table */
    enum yaml_kind kind;
    size_t offset;
    const struct yaml_key *keys; /* of a section */
};

#define AT(member) offsetof(struct web_config, member), NULL

static const struct yaml_key tls_keys[] = {
    {"cert", TEXT, AT(cert)},
    {"key", TEXT, AT(key)},
    {"client_ca", TEXT, AT(client_ca)},
    {"cert_file", TEXT, AT(cert_file)},
    {"key_file", TEXT, AT(key_file)},
    {"client_ca_file", TEXT, AT(client_ca_file)},
    {"client_auth_type", TEXT, AT(client_auth_type)},
    {"client_allowed_sans", LIST, AT(allowed_sans)},
    {"min_version", TEXT, AT(min_version)},
    {"max_version", TEXT, AT(max_version)},
    {"cipher_suites", LIST, AT(ciphers)},
    {"curve_preferences", LIST, AT(curves)},
    {"prefer_server_cipher_suites", BOOLEAN, AT(prefer_server_ciphers)},
    {0},
};
static const struct yaml_key http_keys[] = {
    {"http2", BOOLEAN, AT(http2)},
    {"headers", MAP, AT(headers)},
    {0},
};
static const struct yaml_key rate_keys[] = {
    {"interval", DURATION, AT(interval_ns)},
    {"burst", COUNT, AT(burst)},
    {0},
};
static const struct yaml_key top_keys[] = {
    {"tls_server_config", SECTION, 0, tls_keys},
    {"http_server_config", SECTION, 0, http_keys},
    {"rate_limit", SECTION, 0, rate_keys},
    {"basic_auth_users", MAP, AT(users)},
    {0},
};

struct yaml_reader {
    const struct buffer *text;
    yaml_document_t document;
    struct web_config *config;
    struct buffer *error;
    size_t kept_bytes;
};

static bool fail(struct yaml_reader *reader, const yaml_node_t *node, const char *name,
                 const char *problem)
{
    buffer_printf(reader->error, "line %zu: %.64s %s", node->start_mark.line + 1, name, problem);
    return false;
}

static yaml_node_t *node_at(struct yaml_reader *reader, int index)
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

static bool is_any(const char *text, const char *a, const char *b, const char *c)
{
    return strcasecmp(text, a) == 0 || strcasecmp(text, b) == 0 || strcasecmp(text, c) == 0;
}

static bool is_null(const yaml_node_t *node)
{
    const char *text = text_of(node);

    return text != NULL &&
           (text[0] == '\0' ||
            (node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE && is_any(text, "", "~", "null")));
}

static bool check_mapping(struct yaml_reader *reader, const yaml_node_t *node, const char *name)
{
    if (node->type != YAML_MAPPING_NODE)
        return fail(reader, node, name, "must hold lines of the form \"key: value\"");
    const yaml_node_pair_t *first = node->data.mapping.pairs.start;
    for (const yaml_node_pair_t *pair = first; pair < node->data.mapping.pairs.top; pair++) {
        const yaml_node_t *key = node_at(reader, pair->key);
        if (pair - first == WEB_MAX_ITEMS)
            return fail(reader, key, name, "has more than 256 entries");
        if (text_of(key) == NULL)
            return fail(reader, key, name, "has a key that is not text");
        for (const yaml_node_pair_t *earlier = first; earlier < pair; earlier++)
            if (strcmp(text_of(node_at(reader, earlier->key)), text_of(key)) == 0)
                return fail(reader, key, text_of(key), "is given twice");
    }
    return true;
}

/* An alias takes three bytes of the file, and may stand for all the rest. */
static bool keep(struct yaml_reader *reader, const yaml_node_t *node, const char *text,
                 char **place)
{
    reader->kept_bytes += strlen(text);
    if (reader->kept_bytes > MAX_EXPANDED_BYTES)
        return fail(reader, node, "the file", "is larger than 128 KiB with its aliases expanded");
    *place = xstrdup(text);
    return true;
}

static bool add_item(struct yaml_reader *reader, struct web_list *list, const char *list_name,
                     const char *name, const yaml_node_t *value)
{
    if (list->count == WEB_MAX_ITEMS)
        return fail(reader, value, list_name, "has more than 256 entries");
    if (text_of(value) == NULL || is_null(value))
        return fail(reader, value, list_name, "has an entry that is empty or not text");
    struct web_item *item = &list->items[list->count++];
    return (name == NULL || keep(reader, value, name, &item->name)) &&
           keep(reader, value, text_of(value), &item->value);
}

static bool read_list(struct yaml_reader *reader, const yaml_node_t *node, const char *name,
                      struct web_list *list)
{
    if (node->type != YAML_SEQUENCE_NODE)
        return fail(reader, node, name, "must be a list, as in [a, b]");
    for (const int *item = node->data.sequence.items.start; item < node->data.sequence.items.top;
         item++)
        if (!add_item(reader, list, name, NULL, node_at(reader, *item)))
            return false;
    return true;
}

static bool read_map(struct yaml_reader *reader, const yaml_node_t *node, const char *name,
                     struct web_list *list)
{
    if (!check_mapping(reader, node, name))
        return false;
    for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start;
         pair < node->data.mapping.pairs.top; pair++)
        if (!add_item(reader, list, name, text_of(node_at(reader, pair->key)),
                      node_at(reader, pair->value)))
            return false;
    return true;
}

static bool read_value(struct yaml_reader *reader, const yaml_node_t *node,
                       const struct yaml_key *key)
{
    void *place = (char *)reader->config + key->offset;
    const char *text = text_of(node);

    if (key->kind == LIST)
        return read_list(reader, node, key->name, place);
    if (key->kind == MAP)
        return read_map(reader, node, key->name, place);
    if (text == NULL)
        return fail(reader, node, key->name, "must be a single value");
    if (key->kind == DURATION)
        return parse_duration(text, place) ||
               fail(reader, node, key->name, "must be a duration, such as 100ms");
    if (key->kind == COUNT)
        return parse_integer(text, 0, 1000000, place) ||
               fail(reader, node, key->name, "must be a whole number up to 1000000");
    if (key->kind == BOOLEAN) {
        *(bool *)place = is_any(text, "true", "yes", "on");
        return *(bool *)place || is_any(text, "false", "no", "off") ||
               fail(reader, node, key->name, "must be true or false");
    }
    return keep(reader, node, text, place);
}

/* NOLINTNEXTLINE(misc-no-recursion): the tables are two deep */
static bool read_section(struct yaml_reader *reader, const yaml_node_t *node, const char *name,
                         const struct yaml_key *keys)
{
    if (!check_mapping(reader, node, name))
        return false;
    for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start;
         pair < node->data.mapping.pairs.top; pair++) {
        const yaml_node_t *word = node_at(reader, pair->key);
        const yaml_node_t *value = node_at(reader, pair->value);
        const struct yaml_key *key = keys;
        while (key->name != NULL && strcmp(key->name, text_of(word)) != 0)
            key++;
        if (key->name == NULL) {
            fail(reader, word, text_of(word), "is not a key here; the keys are");
            for (key = keys; key->name != NULL; key++)
                buffer_printf(reader->error, "%s %s", key == keys ? "" : ",", key->name);
            return false;
        }
        if (is_null(value))
            continue;
        reader->config->tls |= keys == tls_keys;
        if (!(key->kind == SECTION ? read_section(reader, value, key->name, key->keys)
                                   : read_value(reader, value, key)))
            return false;
    }
    return true;
}

static size_t line_at(const struct buffer *text, size_t offset)
{
    size_t line = 1;

    for (size_t at = 0; at < offset && at < text->length; at++)
        line += text->data[at] == '\n';
    return line;
}

static void describe_syntax(struct yaml_reader *reader, const yaml_parser_t *parser)
{
    /* For a mistake in the encoding, libyaml gives only an offset. */
    buffer_printf(reader->error, "line %zu: this is not YAML: %s",
                  parser->error == YAML_READER_ERROR ? line_at(reader->text, parser->problem_offset)
                                                     : parser->problem_mark.line + 1,
                  parser->problem != NULL ? parser->problem : "out of memory");
}

static void point_out(struct yaml_reader *reader, const char *bytes, const char *name)
{
    const char *found = strstr(reader->text->data, bytes);

    if (found != NULL)
        buffer_printf(reader->error, "; line %zu has %s, which cannot stand for a space",
                      line_at(reader->text, (size_t)(found - reader->text->data) + strlen(bytes)),
                      name);
}

static bool read_documents(struct yaml_reader *reader, yaml_parser_t *parser)
{
    bool well = true;

    for (bool first = true; well && !parser->stream_end_produced; first = false) {
        if (!yaml_parser_load(parser, &reader->document)) {
            describe_syntax(reader, parser);
            return false;
        }
        const yaml_node_t *root = yaml_document_get_root_node(&reader->document);
        well = root == NULL || is_null(root) ||
               (first ? read_section(reader, root, "the file", top_keys)
                      : fail(reader, root, "the file", "has a second document"));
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
        return ++*depth > MAX_DEPTH ? "is nested more than 16 deep" : NULL;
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
            buffer_printf(reader->error, "line %zu: the file %s", token.start_mark.line + 1,
                          problem);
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

bool web_config_read_yaml(const struct buffer *text, struct web_config *config,
                          struct buffer *error)
{
    struct yaml_reader reader = {.text = text, .config = config, .error = error};

    if (run_pass(&reader, check_tokens) && run_pass(&reader, read_documents))
        return true;
    /* An editor shows neither, and libyaml's words for them mislead. */
    point_out(&reader, "\n\t", "a leading tab");
    point_out(&reader, "\xc2\xa0", "a no-break space");
    return false;
}
