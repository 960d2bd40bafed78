#include "services/workloads/kubernetes/https.h"

#include "services/workloads/http_get.h"

#include <event2/bufferevent.h>
#include <event2/bufferevent_ssl.h>
#include <event2/dns.h>
#include <event2/event.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

static bool is_address(const char *host)
{
    struct in6_addr address;

    return evutil_inet_pton(AF_INET, host, &address) == 1 ||
           evutil_inet_pton(AF_INET6, host, &address) == 1;
}

static bool expect_host(SSL *tls, const char *host)
{
    if (is_address(host))
        return X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(tls), host) == 1;
    SSL_set_hostflags(tls,
                      X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS | X509_CHECK_FLAG_NEVER_CHECK_SUBJECT);
    return SSL_set1_host(tls, host) == 1 && SSL_set_tlsext_host_name(tls, host) == 1;
}

/* Trusts that CA alone, and reads it each time, since it is rotated too. */
static SSL *make_tls(const struct https_request *request, struct buffer *error)
{
    SSL_CTX *context = SSL_CTX_new(TLS_client_method());
    SSL *tls = NULL;

    if (context != NULL && SSL_CTX_load_verify_locations(context, request->ca_file, NULL) == 1) {
        SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
        tls = SSL_new(context);
    }
    SSL_CTX_free(context);
    if (tls == NULL) {
        buffer_printf(error, "cannot load a CA certificate from %s", request->ca_file);
        return NULL;
    }
    /* As in Kubernetes' own clients, the CA need not be a root. */
    X509_VERIFY_PARAM_set_flags(SSL_get0_param(tls), X509_V_FLAG_PARTIAL_CHAIN);
    if (SSL_set_min_proto_version(tls, TLS1_2_VERSION) == 1 && expect_host(tls, request->host))
        return tls;
    buffer_add(error, "no certificate can be checked against that host name");
    SSL_free(tls);
    return NULL;
}

/* The stream takes over `tls`. */
static void transfer(struct http_get *get, SSL *tls, struct buffer *error)
{
    struct bufferevent *stream = bufferevent_openssl_socket_new(
        get->loop, -1, tls, BUFFEREVENT_SSL_CONNECTING, BEV_OPT_CLOSE_ON_FREE);

    if (stream != NULL)
        bufferevent_openssl_set_allow_dirty_shutdown(stream, 1);
    /* Unlike the C library's resolver, this one keeps to the deadline. */
    if (!is_address(get->host))
        get->resolver = evdns_base_new(get->loop, EVDNS_BASE_INITIALIZE_NAMESERVERS);
    if (!http_get_start(get, stream, error))
        return;
    http_get_await(get);
    if (get->status != 0)
        return;
    long verdict = SSL_get_verify_result(tls);
    if (verdict != X509_V_OK)
        buffer_printf(error, "its certificate was refused: %s",
                      X509_verify_cert_error_string(verdict));
    else
        http_get_explain(get, error);
}

int https_get(const struct https_request *request, struct buffer *body, struct buffer *error)
{
    struct http_get get = {.host = request->host,
                           .port = request->port,
                           .path = request->path,
                           .accept = request->accept,
                           .token = request->token,
                           .deadline_ns = request->deadline_ns,
                           .stop_fd = request->stop_fd,
                           .body = body,
                           .loop = event_base_new()};

    if (get.loop == NULL) {
        buffer_add(error, "cannot make an event loop");
        return 0;
    }
    SSL *tls = make_tls(request, error);
    if (tls != NULL)
        transfer(&get, tls, error);
    http_get_finish(&get);
    ERR_clear_error();
    return get.status;
}
