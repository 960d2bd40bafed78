#include "http/secure/tls.h"

#include "http/secure/tls_clients.h"
#include "http/secure/tls_pem.h"
#include "http/secure/tls_protocol.h"

#include <event2/bufferevent.h>
#include <event2/bufferevent_ssl.h>
#include <openssl/err.h>
#include <stdlib.h>

struct tls {
    SSL_CTX *context;
};

static bool use_identity(SSL_CTX *context, const struct web_config *config, struct buffer *error)
{
    if (config->cert == NULL || config->key == NULL) {
        buffer_add(error, "tls_server_config needs cert_file or cert, and key_file or key");
        return false;
    }
    STACK_OF(X509) *chain = pem_certificates(config->cert, "the server's certificate", error);
    EVP_PKEY *key = chain != NULL ? pem_private_key(config->key, error) : NULL;
    X509 *own = sk_X509_shift(chain);
    bool well = key != NULL && SSL_CTX_use_cert_and_key(context, own, key, chain, 1) == 1;

    if (key != NULL && !well)
        buffer_add(error, "the certificate and the key do not match, or cannot be used");
    X509_free(own);
    EVP_PKEY_free(key);
    sk_X509_pop_free(chain, X509_free);
    return well;
}

struct tls *tls_new(const struct web_config *config, struct buffer *error)
{
    struct tls *tls = xcalloc(1, sizeof(*tls));

    ERR_clear_error();
    tls->context = SSL_CTX_new(TLS_server_method());
    if (tls->context == NULL) {
        buffer_add(error, "cannot start OpenSSL");
    } else if (use_identity(tls->context, config, error) &&
               tls_set_protocol(tls->context, config, error) &&
               tls_set_clients(tls->context, config, error)) {
        ERR_clear_error();
        return tls;
    }
    const char *detail = ERR_reason_error_string(ERR_peek_error());
    if (detail != NULL)
        buffer_printf(error, " (OpenSSL: %s)", detail);
    ERR_clear_error();
    tls_free(tls);
    return NULL;
}

void tls_free(struct tls *tls)
{
    if (tls == NULL)
        return;
    if (tls->context != NULL)
        tls_forget_clients(tls->context);
    SSL_CTX_free(tls->context);
    free(tls);
}

struct bufferevent *tls_stream_new(struct tls *tls, struct event_base *loop)
{
    SSL *session = SSL_new(tls->context);

    if (session == NULL)
        return NULL;
    return bufferevent_openssl_socket_new(loop, -1, session, BUFFEREVENT_SSL_ACCEPTING,
                                          BEV_OPT_CLOSE_ON_FREE);
}

bool tls_owns(const struct tls *tls, struct bufferevent *stream)
{
    const SSL *session = bufferevent_openssl_get_ssl(stream);

    if (tls == NULL || session == NULL)
        return tls == NULL && session == NULL;
    return SSL_get_SSL_CTX(session) == tls->context;
}
