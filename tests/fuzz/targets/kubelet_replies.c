/* The kubelet's reply. The first byte says what the rest is: HTTP/2, a gRPC body, or protobuf. */
#include "base/text.h"
#include "fuzz.h"
#include "services/workloads/kubernetes/grpc.h"
#include "services/workloads/kubernetes/pod_resources.h"

#include <nghttp2/nghttp2.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum form {
    FORM_HTTP2,
    FORM_BODY,
    FORM_PROTOBUF,
    FORM_COUNT
};

enum {
    MOST_BYTES = 16000 /* one frame */
};

static void add_frame(struct buffer *wire, uint8_t type, uint8_t flags, const void *bytes,
                      size_t size)
{
    const uint8_t head[] = {
        0, size >> 8, size & 255, type, flags, 0, 0, 0, type != NGHTTP2_SETTINGS};

    buffer_append(wire, head, sizeof(head));
    buffer_append(wire, bytes, size);
}

static void wrap(struct buffer *wire, enum form form, const uint8_t *data, size_t size)
{
    static const char status_200[] = "\210", grpc_status_0[] = "\0\013grpc-status\0010";
    const uint8_t prefix[] = {0, 0, 0, size >> 8, size & 255};

    if (form == FORM_HTTP2) {
        buffer_append(wire, data, size);
        return;
    }
    add_frame(wire, NGHTTP2_SETTINGS, 0, "", 0);
    add_frame(wire, NGHTTP2_HEADERS, NGHTTP2_FLAG_END_HEADERS, status_200, 1);
    if (form == FORM_PROTOBUF)
        add_frame(wire, NGHTTP2_DATA, 0, prefix, sizeof(prefix));
    add_frame(wire, NGHTTP2_DATA, 0, data, size);
    add_frame(wire, NGHTTP2_HEADERS, NGHTTP2_FLAG_END_HEADERS | NGHTTP2_FLAG_END_STREAM,
              grpc_status_0, sizeof(grpc_status_0) - 1);
}

static bool call(const struct buffer *wire, struct buffer *message)
{
    struct buffer error = {0};
    int pair[2];

    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, pair) == 0);
    REQUIRE(send(pair[1], wire->data, wire->length, 0) == (ssize_t)wire->length);
    shutdown(pair[1], SHUT_WR);
    bool done = grpc_call_over(pair[0], POD_RESOURCES_METHOD, -1, message, &error);
    REQUIRE(done == (error.length == 0));
    REQUIRE(done || strstr(error.data, "no reply within") != error.data);
    close(pair[0]);
    close(pair[1]);
    buffer_free(&error);
    return done;
}

/* From memory of the exact size, so that a read past the end is seen. */
static struct claim_set *parse(const struct buffer *message, size_t times)
{
    size_t length = times * message->length;
    struct buffer copy = {xcalloc(length, 1), length, length}, error = {0};

    for (size_t i = 0; i < times; i++)
        memcpy(copy.data + i * message->length, message->data, message->length);
    struct claim_set *claims =
        pod_resources_parse(&copy, &(struct resource_filter){"a/b, c", true}, &error);
    REQUIRE((claims == NULL) == (error.length > 0));
    free(copy.data);
    buffer_free(&error);
    return claims;
}

/* A message that is sent twice over holds each claim twice, and sorting puts them side by side. */
static void check_claims(const struct buffer *message)
{
    struct claim_set *once = parse(message, 1), *twice = once != NULL ? parse(message, 2) : NULL;

    REQUIRE(twice == NULL || twice->count == 2 * once->count);
    for (size_t i = 0; twice != NULL && i < twice->count; i++) {
        const struct claim *claim = &twice->items[i];
        REQUIRE(claim_equal(claim, &once->items[i / 2]));
        REQUIRE(text_is_utf8(claim->pod) && text_is_utf8(claim->namespace) &&
                text_is_utf8(claim->container));
        REQUIRE(claim->dra == NULL || claim->device[0] == '\0');
    }
    claim_set_release(once);
    claim_set_release(twice);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct buffer wire = {0}, message = {0};

    if (size == 0 || size > MOST_BYTES)
        return 0;
    enum form form = data[0] % FORM_COUNT;
    wrap(&wire, form, data + 1, size - 1);
    bool done = call(&wire, &message);
    if (form == FORM_PROTOBUF)
        REQUIRE(done && message.length == size - 1 &&
                memcmp(message.data, data + 1, size - 1) == 0);
    if (done)
        check_claims(&message);
    buffer_free(&wire);
    buffer_free(&message);
    return 0;
}
