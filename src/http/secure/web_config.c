#include "http/secure/web_config.h"

#include "http/secure/web_config_yaml.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define MAX_CONFIG_BYTES (MIB / 16)
#define MAX_PEM_BYTES MIB

/* A pipe would block the loop, and could not be read again. */
static bool read_file(const char *path, size_t limit, struct buffer *text, struct buffer *error)
{
    struct stat file;

    if (stat(path, &file) == 0 && !S_ISREG(file.st_mode)) {
        buffer_printf(error, "%s is not a regular file", path);
        return false;
    }
    buffer_add(text, "");
    int cause = buffer_read_file(text, path, limit);
    if (cause == EFBIG)
        buffer_printf(error, "%s is larger than %zu KiB", path, limit / 1024);
    else if (cause != 0)
        buffer_printf(error, "cannot read %s: %s", path, buffer_read_problem(cause));
    return cause == 0;
}

static bool read_pem(const char *config_path, const char *key, const char *file, char **pem,
                     struct buffer *sources, struct buffer *error)
{
    struct buffer text = {0};
    char path[2 * PATH_MAX];

    if (file == NULL)
        return true;
    if (*pem != NULL) {
        buffer_printf(error, "give %s or %s_file, not both", key, key);
        return false;
    }
    int folder_length = file[0] == '/' ? 0 : (int)(basename(config_path) - config_path);
    snprintf(path, sizeof(path), "%.*s%s", folder_length, config_path, file);
    bool well = read_file(path, MAX_PEM_BYTES, &text, error);
    buffer_append(sources, text.data != NULL ? text.data : "", text.length);
    *pem = text.data;
    return well;
}

static const char *header_problem(const struct web_item *header)
{
    const char *value = header->value;

    for (const char *at = value; *at != '\0'; at++)
        if (*at < ' ' || *at > '~')
            return "must be one line of ASCII";
    if (strcmp(header->name, "X-Frame-Options") == 0)
        return strcasecmp(value, "deny") == 0 || strcasecmp(value, "sameorigin") == 0
                   ? NULL
                   : "must be deny or sameorigin";
    if (strcmp(header->name, "X-Content-Type-Options") == 0)
        return strcmp(value, "nosniff") == 0 ? NULL : "must be nosniff";
    if (strcmp(header->name, "Content-Security-Policy") == 0 ||
        strcmp(header->name, "Strict-Transport-Security") == 0 ||
        strcmp(header->name, "X-XSS-Protection") == 0)
        return NULL;
    return "cannot be set; only Content-Security-Policy, Strict-Transport-Security, "
           "X-Content-Type-Options, X-Frame-Options and X-XSS-Protection can";
}

static bool check(const struct web_config *config, struct buffer *error)
{
    for (size_t i = 0; i < config->headers.count; i++) {
        const char *problem = header_problem(&config->headers.items[i]);
        if (problem != NULL) {
            buffer_printf(error, "the header %.64s %s", config->headers.items[i].name, problem);
            return false;
        }
    }
    if ((config->interval_ns > 0) == (config->burst > 0))
        return true;
    buffer_add(error, "rate_limit needs both an interval and a burst above 0");
    return false;
}

struct web_config *web_config_parse(const struct buffer *text, struct buffer *error)
{
    struct web_config *config = xcalloc(1, sizeof(*config));

    config->prefer_server_ciphers = true;
    if (web_config_read_yaml(text, config, error) && check(config, error))
        return config;
    web_config_free(config);
    return NULL;
}

struct web_config *web_config_read(const char *path, struct buffer *sources, struct buffer *error)
{
    struct web_config *config = NULL;
    struct buffer text = {0};

    if (read_file(path, MAX_CONFIG_BYTES, &text, error)) {
        buffer_append(sources, text.data, text.length);
        config = web_config_parse(&text, error);
    }
    buffer_free(&text);
    if (config != NULL &&
        read_pem(path, "cert", config->cert_file, &config->cert, sources, error) &&
        read_pem(path, "key", config->key_file, &config->key, sources, error) &&
        read_pem(path, "client_ca", config->client_ca_file, &config->client_ca, sources, error))
        return config;
    web_config_free(config);
    return NULL;
}

void web_config_free(struct web_config *config)
{
    if (config == NULL)
        return;
    char *texts[] = {config->cert,        config->key,         config->client_ca,
                     config->cert_file,   config->key_file,    config->client_ca_file,
                     config->min_version, config->max_version, config->client_auth_type};
    struct web_list *lists[] = {&config->allowed_sans, &config->ciphers, &config->curves,
                                &config->headers, &config->users};

    for (size_t i = 0; i < ARRAY_LEN(texts); i++)
        free(texts[i]);
    for (size_t i = 0; i < ARRAY_LEN(lists); i++) {
        for (size_t item = 0; item < lists[i]->count; item++) {
            free(lists[i]->items[item].name);
            free(lists[i]->items[item].value);
        }
    }
    free(config);
}
