#include "http/secure/tls_protocol.h"

#include <string.h>

#define DEFAULT_CIPHERS "ECDHE+AESGCM:ECDHE+CHACHA20:ECDHE+AES+SHA1"

struct name {
    const char *go; /* NULL ends a table */
    const char *openssl;
};

/* As in Go, the suites of TLS 1.3 may be named but are always on. */
static const struct name ciphers[] = {
    {"TLS_AES_128_GCM_SHA256", ""},
    {"TLS_AES_256_GCM_SHA384", ""},
    {"TLS_CHACHA20_POLY1305_SHA256", ""},
    {"TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256", "ECDHE-ECDSA-AES128-GCM-SHA256"},
    {"TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384", "ECDHE-ECDSA-AES256-GCM-SHA384"},
    {"TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256", "ECDHE-ECDSA-CHACHA20-POLY1305"},
    {"TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA", "ECDHE-ECDSA-AES128-SHA"},
    {"TLS_ECDHE_ECDSA_WITH_AES_256_CBC_SHA", "ECDHE-ECDSA-AES256-SHA"},
    {"TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256", "ECDHE-RSA-AES128-GCM-SHA256"},
    {"TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384", "ECDHE-RSA-AES256-GCM-SHA384"},
    {"TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256", "ECDHE-RSA-CHACHA20-POLY1305"},
    {"TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA", "ECDHE-RSA-AES128-SHA"},
    {"TLS_ECDHE_RSA_WITH_AES_256_CBC_SHA", "ECDHE-RSA-AES256-SHA"},
    {"TLS_RSA_WITH_AES_128_GCM_SHA256", "AES128-GCM-SHA256"},
    {"TLS_RSA_WITH_AES_256_GCM_SHA384", "AES256-GCM-SHA384"},
    {"TLS_RSA_WITH_AES_128_CBC_SHA", "AES128-SHA"},
    {"TLS_RSA_WITH_AES_256_CBC_SHA", "AES256-SHA"},
    {0},
};

static const struct name curves[] = {
    {"X25519", "X25519"},
    {"CurveP256", "P-256"},
    {"CurveP384", "P-384"},
    {"CurveP521", "P-521"},
    {"X25519MLKEM768", "X25519MLKEM768"},
    {0},
};

static bool translate(const struct web_list *list, const struct name *names, const char *key,
                      struct buffer *out, struct buffer *error)
{
    for (size_t i = 0; i < list->count; i++) {
        const struct name *name = names;
        while (name->go != NULL && strcmp(name->go, list->items[i].value) != 0)
            name++;
        if (name->go == NULL) {
            buffer_printf(error, "%s: %.64s is unknown or unsafe; choose from", key,
                          list->items[i].value);
            for (name = names; name->go != NULL; name++)
                buffer_printf(error, " %s", name->go);
            return false;
        }
        if (name->openssl[0] != '\0')
            buffer_printf(out, "%s%s", out->length > 0 ? ":" : "", name->openssl);
    }
    return true;
}

static bool read_version(const char *text, int *version, struct buffer *error)
{
    if (text == NULL)
        return true;
    if (strlen(text) == 5 && strncmp(text, "TLS1", 4) == 0 && text[4] >= '0' && text[4] <= '3') {
        *version = TLS1_VERSION + (text[4] - '0');
        return true;
    }
    buffer_printf(error, "the version %.64s is not TLS10, TLS11, TLS12 or TLS13", text);
    return false;
}

static bool set_versions(SSL_CTX *context, const struct web_config *config, bool only_13,
                         struct buffer *error)
{
    int min = TLS1_2_VERSION;
    int max = TLS1_3_VERSION;

    if (!read_version(config->min_version, &min, error) ||
        !read_version(config->max_version, &max, error))
        return false;
    if (only_13)
        min = TLS1_3_VERSION;
    /* Before TLS 1.2 a handshake is signed with SHA-1, which every higher level forbids. */
    if (min < TLS1_2_VERSION)
        SSL_CTX_set_security_level(context, 0);
    if (min <= max && SSL_CTX_set_min_proto_version(context, min) == 1 &&
        SSL_CTX_set_max_proto_version(context, max) == 1)
        return true;
    buffer_add(error, "min_version, max_version and cipher_suites leave no version of TLS");
    return false;
}

bool tls_set_protocol(SSL_CTX *context, const struct web_config *config, struct buffer *error)
{
    struct buffer suites = {0};
    struct buffer groups = {0};
    bool well =
        translate(&config->ciphers, ciphers, "cipher_suites", &suites, error) &&
        translate(&config->curves, curves, "curve_preferences", &groups, error) &&
        set_versions(context, config, config->ciphers.count > 0 && suites.length == 0, error);

    if (well &&
        (SSL_CTX_set_cipher_list(context, suites.length > 0 ? suites.data : DEFAULT_CIPHERS) != 1 ||
         (groups.length > 0 && SSL_CTX_set1_groups_list(context, groups.data) != 1))) {
        buffer_add(error, "this OpenSSL refuses the cipher_suites or the curve_preferences");
        well = false;
    }
    buffer_free(&suites);
    buffer_free(&groups);
    /* With no resumption, every connection's certificate is verified afresh. */
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_num_tickets(context, 0);
    SSL_CTX_set_options(context, SSL_OP_NO_TICKET | SSL_OP_NO_RENEGOTIATION);
    if (config->prefer_server_ciphers)
        SSL_CTX_set_options(context, SSL_OP_CIPHER_SERVER_PREFERENCE);
    SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
    return well;
}
