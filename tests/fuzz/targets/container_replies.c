/* A container runtime's reply: as JSON, and as the HTTP that carries it. */
#include "services/workloads/container_replies.h"

#include "base/clock.h"
#include "services/workloads/device_id.h"
#include "services/workloads/http_get.h"
#include "surroundings.h"

#include <sys/socket.h>

enum {
    MOST_WIRE_BYTES = 100000 /* a socket holds that much */
};

static void check_error(bool fits, struct buffer *error)
{
    REQUIRE(fits == (error->length == 0));
    REQUIRE(fits || strstr(error->data, "SECRET") == NULL);
    buffer_free(error);
}

static void read_json(const struct buffer *reply)
{
    struct arena arena = {0};
    struct buffer error = {0};
    container_array listed = {0};
    struct container container = {0};
    struct device_id id;

    check_error(container_list_read(reply, &arena, &listed, &error), &error);
    REQUIRE(listed.count <= MAX_CONTAINERS);
    FOR_EACH(item, listed)
        REQUIRE(is_printable(item->name, "") && strpbrk(item->id, "/.?#% \r\n") == NULL);

    bool fits = container_settings_read(reply, &arena, &container, &error);
    check_error(fits, &error);
    REQUIRE(is_printable(container.name, ""));
    REQUIRE(!fits || container.devices.count <= MAX_CONTAINER_DEVICES);
    FOR_EACH(device, container.devices)
        REQUIRE(strcmp(*device, EVERY_GPU) == 0 || device_id_parse(*device, &id));
    arena_free(&arena);
}

static void read_http(const uint8_t *data, size_t size)
{
    struct buffer body = {0}, error = {0};
    struct http_get get = {.path = "/containers/json",
                           .accept = "application/json",
                           .deadline_ns = clock_now_ns() + 60 * SECOND,
                           .stop_fd = -1,
                           .body = &body};
    int pair[2];

    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, pair) == 0);
    REQUIRE(send(pair[1], data, size, 0) == (ssize_t)size);
    shutdown(pair[1], SHUT_WR);
    http_get_over(&get, pair[0], &error);
    REQUIRE(close(pair[0]) != 0 && close(pair[1]) == 0);
    check_error(get.status != 0, &error);
    read_json(&body);
    buffer_free(&body);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct buffer reply = {0};

    buffer_append(&reply, data, size);
    read_json(&reply);
    buffer_free(&reply);
    if (size >= strlen("HTTP/") && size <= MOST_WIRE_BYTES &&
        memcmp(data, "HTTP/", strlen("HTTP/")) == 0)
        read_http(data, size);
    return 0;
}
