/* A server on loopback, and clients that take turns with it on one thread. */
#pragma once

#include "base/clock.h"
#include "http/server.h"
#include "unit.h"

#include <arpa/inet.h>
#include <errno.h>
#include <event2/event.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PATIENCE_NS (30 * SECOND)
#define GET_PAGE "GET /page HTTP/1.0\r\n\r\n"

static struct event_base *loop;
static struct http_server *server;
static struct http_body *page;
static struct buffer reply;

static void set_page(struct buffer *text)
{
    http_body_release(page);
    page = http_body_new(text);
}

static void serve_page(void *context, struct http_response *response)
{
    (void)context;
    response->body = http_body_retain(page);
}

static int start(void **state)
{
    struct buffer text = {0};

    (void)state;
    loop = event_base_new();
    server = http_server_new(loop, "127.0.0.1:0", &text);
    assert_non_null(server);
    buffer_add(&text, "hello\n");
    set_page(&text);
    http_server_route(server, "/page", serve_page, NULL);
    return 0;
}

static int stop(void **state)
{
    (void)state;
    http_server_free(server);
    event_base_free(loop);
    http_body_release(page);
    page = NULL;
    buffer_free(&reply);
    return 0;
}

static void turn(void)
{
    event_base_loop(loop, EVLOOP_NONBLOCK);
    clock_sleep_ns(MS / 10);
}

static int dial(const char *request)
{
    const char *port = strrchr(http_server_address(server), ':') + 1;
    struct sockaddr_in to = {AF_INET, htons(strtol(port, NULL, 10)), {htonl(INADDR_LOOPBACK)}, {0}};
    int fd = socket(AF_INET, SOCK_STREAM, 0);

    assert_int_equal(connect(fd, (struct sockaddr *)&to, sizeof(to)), 0);
    assert_int_equal(send(fd, request, strlen(request), 0), strlen(request));
    return fd;
}

/* Adds what has arrived to `reply`. False once the server has closed the connection. */
static bool receive(int fd)
{
    static char chunk[65536];
    ssize_t length = recv(fd, chunk, sizeof(chunk), MSG_DONTWAIT);

    if (length > 0)
        buffer_append(&reply, chunk, length);
    return length > 0 || (length < 0 && errno == EAGAIN);
}

static const char *read_to_end(int fd)
{
    int64_t deadline = clock_now_ns() + PATIENCE_NS;

    buffer_clear(&reply);
    buffer_add(&reply, "");
    for (size_t had = 0; receive(fd); had = reply.length) {
        assert_true(clock_now_ns() < deadline);
        if (reply.length == had) /* a pause for each chunk would make us a slow client */
            turn();
    }
    return reply.data;
}

static const char *ask(const char *request)
{
    int fd = dial(request);

    read_to_end(fd);
    close(fd);
    return reply.data;
}

static const char *body_of(const char *response)
{
    const char *gap = strstr(response, "\r\n\r\n");

    assert_non_null(gap);
    return gap + 4;
}

/* More than the kernel's socket buffers hold, so that sending it has to wait for the client. */
static size_t set_large_page(void)
{
    struct buffer text = {0};

    buffer_printf(&text, "%*s", (int)(32 * MIB), "end");
    set_page(&text);
    return 32 * MIB;
}

#define assert_has(text, part) assert_non_null(strstr(text, part))
#define SERVER_TEST(name) cmocka_unit_test_setup_teardown(name, start, stop)
