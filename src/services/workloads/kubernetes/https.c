#include "services/workloads/kubernetes/https.h"

#include "base/clock.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/bufferevent_ssl.h>
#include <event2/dns.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/http_struct.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <string.h>

enum {
    MAX_BODY_MIB = 16,
    MAX_HEADER_KIB = 64,
};

struct transfer {
    const struct https_request *request;
    struct event_base *loop;
    struct evdns_base *resolver;
    struct evhttp_connection *connection;
    struct evhttp_request *message; /* libevent frees it as the transfer ends */
    SSL *tls;                       /* the connection's */
    struct buffer *body;
    int status;
    bool ended, too_large, malformed;
};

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

static void on_failure(enum evhttp_request_error failure, void *context)
{
    struct transfer *transfer = context;

    transfer->too_large = failure == EVREQ_HTTP_DATA_TOO_LONG;
    transfer->malformed = failure == EVREQ_HTTP_INVALID_HEADER;
}

/* libevent's own limits do not cover the line that gives a chunk's size. */
static void on_input(struct evbuffer *input, const struct evbuffer_cb_info *change, void *context)
{
    struct transfer *transfer = context;

    (void)input;
    if (change->n_added == 0 || transfer->ended || change->orig_size <= MAX_HEADER_KIB << 10)
        return;
    if (transfer->message->chunked && transfer->message->ntoread < 0) {
        transfer->malformed = true;
        event_base_loopbreak(transfer->loop);
    }
}

static void on_response(struct evhttp_request *response, void *context)
{
    struct transfer *transfer = context;
    char bytes[16384];
    int length;

    transfer->ended = true;
    event_base_loopbreak(transfer->loop);
    if (response == NULL)
        return;
    transfer->status = evhttp_request_get_response_code(response);
    struct evbuffer *body = evhttp_request_get_input_buffer(response);
    while ((length = evbuffer_remove(body, bytes, sizeof(bytes))) > 0)
        buffer_append(transfer->body, bytes, (size_t)length);
}

static void on_deadline(int fd, short what, void *loop)
{
    (void)fd;
    (void)what;
    event_base_loopbreak(loop);
}

static bool open_connection(struct transfer *transfer)
{
    const struct https_request *request = transfer->request;
    struct bufferevent *stream = bufferevent_openssl_socket_new(
        transfer->loop, -1, transfer->tls, BUFFEREVENT_SSL_CONNECTING, BEV_OPT_CLOSE_ON_FREE);

    /* Given no stream, libevent would make a plain one and send the token in the clear. */
    if (stream == NULL)
        return false;
    bufferevent_openssl_set_allow_dirty_shutdown(stream, 1);
    /* Unlike the C library's resolver, this one keeps to the deadline. */
    if (!is_address(request->host))
        transfer->resolver = evdns_base_new(transfer->loop, EVDNS_BASE_INITIALIZE_NAMESERVERS);
    transfer->connection = evhttp_connection_base_bufferevent_new(
        transfer->loop, transfer->resolver, stream, request->host, request->port);
    if (transfer->connection == NULL)
        return false;
    evhttp_connection_set_max_headers_size(transfer->connection, MAX_HEADER_KIB << 10);
    evhttp_connection_set_max_body_size(transfer->connection, MAX_BODY_MIB * MIB);
    return evbuffer_add_cb(bufferevent_get_input(stream), on_input, transfer) != NULL;
}

static bool send_request(struct transfer *transfer)
{
    const struct https_request *request = transfer->request;
    struct evhttp_request *message = evhttp_request_new(on_response, transfer);
    bool bracketed = strchr(request->host, ':') != NULL;
    struct buffer text = {0};

    if (message == NULL)
        return false;
    struct evkeyvalq *headers = evhttp_request_get_output_headers(message);
    transfer->message = message;
    evhttp_request_set_error_cb(message, on_failure);
    buffer_printf(&text, bracketed ? "[%s]:%d" : "%s:%d", request->host, request->port);
    evhttp_add_header(headers, "Host", text.data);
    buffer_clear(&text);
    buffer_printf(&text, "Bearer %s", request->token);
    evhttp_add_header(headers, "Authorization", text.data);
    buffer_free(&text);
    evhttp_add_header(headers, "Accept", request->accept);
    evhttp_add_header(headers, "User-Agent", "warpgauge/" WARPGAUGE_VERSION);
    return evhttp_make_request(transfer->connection, message, EVHTTP_REQ_GET, request->path) == 0;
}

static void await_response(struct transfer *transfer)
{
    int stop_fd = transfer->request->stop_fd;
    struct timeval left = clock_timeval(transfer->request->deadline_ns - clock_now_ns());

    if (!transfer->ended &&
        event_base_once(transfer->loop, stop_fd, stop_fd < 0 ? EV_TIMEOUT : EV_READ, on_deadline,
                        transfer->loop, &left) == 0)
        event_base_dispatch(transfer->loop);
}

static void explain(const struct transfer *transfer, struct buffer *error)
{
    long verdict = SSL_get_verify_result(transfer->tls);

    if (verdict != X509_V_OK)
        buffer_printf(error, "its certificate was refused: %s",
                      X509_verify_cert_error_string(verdict));
    else if (transfer->too_large)
        buffer_printf(error, "the reply is larger than %d MiB", MAX_BODY_MIB);
    else if (transfer->malformed)
        buffer_printf(error,
                      "the reply's headers or chunk sizes are malformed, or longer than %d KiB",
                      MAX_HEADER_KIB);
    else
        buffer_add(error, transfer->ended ? "the connection failed" : "no reply in time");
}

static void finish(struct transfer *transfer)
{
    if (transfer->connection != NULL)
        evhttp_connection_free(transfer->connection);
    if (transfer->resolver != NULL) {
        /* An unanswered lookup holds the stream until it has been failed and told so. */
        evdns_base_free(transfer->resolver, 1);
        event_base_loop(transfer->loop, EVLOOP_NONBLOCK);
    }
    event_base_free(transfer->loop);
    ERR_clear_error();
}

int https_get(const struct https_request *request, struct buffer *body, struct buffer *error)
{
    struct transfer transfer = {.request = request, .body = body, .loop = event_base_new()};

    if (transfer.loop == NULL) {
        buffer_add(error, "cannot make an event loop");
        return 0;
    }
    transfer.tls = make_tls(request, error);
    if (transfer.tls != NULL && open_connection(&transfer) && send_request(&transfer)) {
        await_response(&transfer);
        if (transfer.status == 0)
            explain(&transfer, error);
    } else if (transfer.tls != NULL) {
        buffer_add(error, "cannot make the request");
    }
    finish(&transfer);
    return transfer.status;
}
