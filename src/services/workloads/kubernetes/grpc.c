#include "services/workloads/kubernetes/grpc.h"

#include "base/clock.h"
#include "base/socket.h"

#include <errno.h>
#include <nghttp2/nghttp2.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    DEADLINE_SECONDS = 5,
    MAX_REPLY_MIB = 16,
    PREFIX_BYTES = 5, /* before each message: a compression flag and a big-endian length */
};

struct grpc_call {
    int fd;
    nghttp2_session *session;
    struct buffer *body;
    bool closed, too_large;
    char status[16], status_text[160];
};

static ssize_t on_send(nghttp2_session *session, const uint8_t *bytes, size_t length, int flags,
                       void *context)
{
    const struct grpc_call *call = context;
    ssize_t sent = send(call->fd, bytes, length, MSG_NOSIGNAL);

    (void)session;
    (void)flags;
    if (sent >= 0)
        return sent;
    return errno == EAGAIN ? NGHTTP2_ERR_WOULDBLOCK : NGHTTP2_ERR_CALLBACK_FAILURE;
}

static int on_data(nghttp2_session *session, uint8_t flags, int32_t stream, const uint8_t *bytes,
                   size_t length, void *context)
{
    struct grpc_call *call = context;

    (void)session;
    (void)flags;
    (void)stream;
    call->too_large = call->body->length + length > MAX_REPLY_MIB * MIB + PREFIX_BYTES;
    if (call->too_large)
        return NGHTTP2_ERR_CALLBACK_FAILURE;
    buffer_append(call->body, bytes, length);
    return 0;
}

/* nghttp2 ends names and values with a NUL. */
static int on_header(nghttp2_session *session, const nghttp2_frame *frame, const uint8_t *name,
                     size_t name_length, const uint8_t *value, size_t value_length, uint8_t flags,
                     void *context)
{
    struct grpc_call *call = context;

    (void)session;
    (void)frame;
    (void)name_length;
    (void)value_length;
    (void)flags;
    if (strcmp((const char *)name, "grpc-status") == 0)
        TEXT_COPY(call->status, (const char *)value);
    else if (strcmp((const char *)name, "grpc-message") == 0)
        TEXT_COPY(call->status_text, (const char *)value);
    return 0;
}

static int on_close(nghttp2_session *session, int32_t stream, uint32_t code, void *context)
{
    struct grpc_call *call = context;

    (void)session;
    (void)stream;
    (void)code;
    call->closed = true;
    return 0;
}

static ssize_t write_empty_message(nghttp2_session *session, int32_t stream, uint8_t *to,
                                   size_t room, uint32_t *flags, nghttp2_data_source *source,
                                   void *context)
{
    (void)session;
    (void)stream;
    (void)source;
    (void)context;
    if (room < PREFIX_BYTES)
        return NGHTTP2_ERR_CALLBACK_FAILURE;
    memset(to, 0, PREFIX_BYTES);
    *flags |= NGHTTP2_DATA_FLAG_EOF;
    return PREFIX_BYTES;
}

static nghttp2_nv header(const char *name, const char *value)
{
    return (nghttp2_nv){(uint8_t *)name, (uint8_t *)value, strlen(name), strlen(value), 0};
}

static bool submit(struct grpc_call *call, const char *method)
{
    const nghttp2_nv headers[] = {
        header(":method", "POST"), header(":scheme", "http"),
        header(":path", method),   header(":authority", "localhost"),
        header("te", "trailers"),  header("content-type", "application/grpc"),
    };
    const nghttp2_settings_entry no_push = {NGHTTP2_SETTINGS_ENABLE_PUSH, 0};
    const nghttp2_data_provider body = {.read_callback = write_empty_message};
    nghttp2_session_callbacks *callbacks;

    if (nghttp2_session_callbacks_new(&callbacks) != 0)
        return false;
    nghttp2_session_callbacks_set_send_callback(callbacks, on_send);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_close);
    int failure = nghttp2_session_client_new(&call->session, callbacks, call);
    nghttp2_session_callbacks_del(callbacks);
    return failure == 0 && nghttp2_submit_settings(call->session, 0, &no_push, 1) == 0 &&
           nghttp2_submit_request(call->session, NULL, headers, ARRAY_LEN(headers), &body, NULL) >
               0;
}

static bool receive(struct grpc_call *call)
{
    uint8_t bytes[16384];
    ssize_t length = recv(call->fd, bytes, sizeof(bytes), 0);

    if (length < 0)
        return errno == EAGAIN;
    return length > 0 && nghttp2_session_mem_recv(call->session, bytes, (size_t)length) >= 0;
}

static bool exchange(struct grpc_call *call, int stop_fd, struct buffer *error)
{
    int64_t deadline_ns = clock_now_ns() + DEADLINE_SECONDS * SECOND;

    while (!call->closed && nghttp2_session_send(call->session) == 0 &&
           nghttp2_session_want_read(call->session)) {
        struct pollfd fds[] = {
            {call->fd, nghttp2_session_want_write(call->session) ? POLLIN | POLLOUT : POLLIN, 0},
            {stop_fd, POLLIN, 0},
        };
        int64_t left_ms = (deadline_ns - clock_now_ns()) / MS;

        if (left_ms <= 0 || poll(fds, ARRAY_LEN(fds), (int)left_ms) == 0 || fds[1].revents != 0) {
            buffer_printf(error, "no reply within %d seconds", DEADLINE_SECONDS);
            return false;
        }
        if (!receive(call))
            break;
    }
    if (call->too_large)
        buffer_printf(error, "the reply is larger than %d MiB", MAX_REPLY_MIB);
    else if (call->status[0] == '\0')
        buffer_add(error, "the connection ended without a gRPC reply");
    else if (strcmp(call->status, "0") != 0)
        buffer_printf(error, "gRPC status %s: %s", call->status, call->status_text);
    else
        return true;
    return false;
}

static bool remove_prefix(struct buffer *body, struct buffer *error)
{
    const uint8_t *bytes = (const uint8_t *)body->data;
    size_t length = 0;

    for (size_t i = 1; i < PREFIX_BYTES && i < body->length; i++)
        length = length << 8 | bytes[i];
    if (body->length != length + PREFIX_BYTES || bytes[0] != 0) {
        buffer_add(error, "the reply is not one uncompressed gRPC message");
        return false;
    }
    memmove(body->data, body->data + PREFIX_BYTES, length + 1);
    body->length = length;
    return true;
}

bool grpc_call_over(int fd, const char *method, int stop_fd, struct buffer *message,
                    struct buffer *error)
{
    struct grpc_call call = {.fd = fd, .body = message};
    bool done = false;

    if (!submit(&call, method))
        buffer_add(error, "cannot make the request");
    else
        done = exchange(&call, stop_fd, error) && remove_prefix(message, error);
    nghttp2_session_del(call.session);
    return done;
}

bool grpc_call(const char *socket_path, const char *method, int stop_fd, struct buffer *message,
               struct buffer *error)
{
    int fd = unix_connect(socket_path);
    bool done = false;

    if (fd < 0)
        buffer_printf(error, "cannot connect: %s", strerror(errno));
    else
        done = grpc_call_over(fd, method, stop_fd, message, error);
    if (fd >= 0)
        close(fd);
    return done;
}
