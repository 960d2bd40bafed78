/* The web configuration file of Prometheus exporters, with the PEM files that it names. */
#pragma once

#include "base/buffer.h"

enum {
    WEB_MAX_ITEMS = 256 /* in any one list or map */
};

struct web_list {
    struct web_item {
        char *name;  /* NULL in a plain list */
        char *value; /* never NULL */
    } items[WEB_MAX_ITEMS];
    size_t count;
};

/* NULL means not given. */
struct web_config {
    bool tls;                     /* some key of tls_server_config has a value */
    char *cert, *key, *client_ca; /* PEM text, whether inline or from a file */
    char *cert_file, *key_file, *client_ca_file;
    char *client_auth_type, *min_version, *max_version;
    struct web_list allowed_sans, ciphers, curves;
    bool prefer_server_ciphers, http2;
    struct web_list headers, users;
    int64_t interval_ns, burst; /* an interval of 0 is no rate limit */
};

/* Leaves the PEM files unread. NULL, with *error, on any mistake. */
struct web_config *web_config_parse(const struct buffer *text, struct buffer *error);

/* Appends every byte that it read to *sources. NULL, with *error, on any mistake. */
struct web_config *web_config_read(const char *path, struct buffer *sources, struct buffer *error);
void web_config_free(struct web_config *config); /* accepts NULL */
