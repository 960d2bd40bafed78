#include "http/secure/web_config_yaml.h"

#include "base/clock.h"
#include "yaml/tree.h"

#include <string.h>

enum {
    MAX_EXPANDED_KIB = 128
};

enum web_key_kind {
    TEXT,
    BOOLEAN,
    DURATION,
    COUNT,
    LIST,
    MAP,
    SECTION
};

struct web_key {
    const char *name; /* NULL ends a table */
    enum web_key_kind kind;
    size_t offset;
    const struct web_key *keys; /* of a section */
};

#define AT(member) offsetof(struct web_config, member), NULL

static const struct web_key tls_keys[] = {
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
static const struct web_key http_keys[] = {
    {"http2", BOOLEAN, AT(http2)},
    {"headers", MAP, AT(headers)},
    {0},
};
static const struct web_key rate_keys[] = {
    {"interval", DURATION, AT(interval_ns)},
    {"burst", COUNT, AT(burst)},
    {0},
};
static const struct web_key top_keys[] = {
    {"tls_server_config", SECTION, 0, tls_keys},
    {"http_server_config", SECTION, 0, http_keys},
    {"rate_limit", SECTION, 0, rate_keys},
    {"basic_auth_users", MAP, AT(users)},
    {0},
};

static bool fail(struct buffer *error, const struct yaml_item *item, const char *name,
                 const char *problem)
{
    buffer_printf(error, "line %zu: %.64s %s", item->line, name != NULL ? name : "the file",
                  problem);
    return false;
}

static bool is_map(const struct yaml_item *item, struct buffer *error)
{
    return item->kind == ITEM_MAP ||
           fail(error, item, item->key, "must hold lines of the form \"key: value\"");
}

static bool read_entries(const struct yaml_item *item, struct web_list *list, struct buffer *error)
{
    FOR_EACH_ITEM(entry, item) {
        if (list->count == WEB_MAX_ITEMS)
            return fail(error, entry, item->key, "has more than 256 entries");
        if (entry->kind != ITEM_TEXT)
            return fail(error, entry, item->key, "has an entry that is empty or not text");
        list->items[list->count++] = (struct web_item){
            entry->key != NULL ? xstrdup(entry->key) : NULL, xstrdup(entry->text)};
    }
    return true;
}

static bool read_value(const struct yaml_item *item, enum web_key_kind kind, void *place,
                       struct buffer *error)
{
    if (kind == LIST && item->kind != ITEM_LIST)
        return fail(error, item, item->key, "must be a list, as in [a, b]");
    if (kind == LIST || kind == MAP)
        return (kind == LIST || is_map(item, error)) && read_entries(item, place, error);
    if (item->kind != ITEM_TEXT)
        return fail(error, item, item->key, "must be a single value");
    if (kind == DURATION)
        return parse_duration(item->text, place) ||
               fail(error, item, item->key, "must be a duration, such as 100ms");
    if (kind == COUNT)
        return parse_integer(item->text, 0, 1000000, place) ||
               fail(error, item, item->key, "must be a whole number up to 1000000");
    if (kind == BOOLEAN)
        return yaml_read_switch(item->text, place) ||
               fail(error, item, item->key, "must be true or false");
    *(char **)place = xstrdup(item->text);
    return true;
}

/* NOLINTNEXTLINE(misc-no-recursion): the tables are two deep */
static bool read_section(const struct yaml_item *section, const struct web_key *keys,
                         struct web_config *config, struct buffer *error)
{
    if (!is_map(section, error))
        return false;
    FOR_EACH_ITEM(item, section) {
        const struct web_key *key = keys;
        while (key->name != NULL && strcmp(key->name, item->key) != 0)
            key++;
        if (key->name == NULL) {
            fail(error, item, item->key, "is not a key here; the keys are");
            for (key = keys; key->name != NULL; key++)
                buffer_printf(error, "%s %s", key == keys ? "" : ",", key->name);
            return false;
        }
        if (item->kind == ITEM_EMPTY)
            continue;
        config->tls |= keys == tls_keys;
        if (!(key->kind == SECTION
                  ? read_section(item, key->keys, config, error)
                  : read_value(item, key->kind, (char *)config + key->offset, error)))
            return false;
    }
    return true;
}

bool web_config_read_yaml(const struct buffer *text, struct web_config *config,
                          struct buffer *error)
{
    struct arena arena = {0};
    struct buffer cause = {0};
    size_t line;
    const struct yaml_item *root = yaml_tree_read(&arena, text, MAX_EXPANDED_KIB, &line, &cause);

    if (root == NULL)
        buffer_printf(error, "line %zu: %s", line, cause.data);
    bool well =
        root != NULL && (root->kind == ITEM_EMPTY || read_section(root, top_keys, config, error));
    if (!well)
        yaml_point_out_blanks(text, error);
    buffer_free(&cause);
    arena_free(&arena);
    return well;
}
