/* The same request, again and again on one connection. */
#include "fixture.h"

#define SCRAPE "GET /page HTTP/1.1\r\nHost: node\r\n\r\n"
#define CHANGING "GET /changing HTTP/1.1\r\n\r\n"

static struct http_response next;

static void say(int fd, const char *bytes)
{
    assert_int_equal(send(fd, bytes, strlen(bytes), 0), strlen(bytes));
    for (int i = 0; i < 5; i++)
        turn();
}

/* The length of the whole response that begins there, or 0. */
static size_t response_length(size_t from)
{
    const char *head = reply.data + from, *gap = strstr(head, "\r\n\r\n");

    if (gap == NULL)
        return 0;
    size_t length = gap + 4 - head + strtoul(strstr(head, "Content-Length: ") + 16, NULL, 10);
    return from + length <= reply.length ? length : 0;
}

/* Requires exactly so many responses, and returns the last. */
static const char *hear(int fd, int count)
{
    int64_t deadline = clock_now_ns() + PATIENCE_NS;
    size_t last = 0, end = 0;

    buffer_clear(&reply);
    for (; count > 0; count--) {
        last = end;
        while (response_length(last) == 0) {
            assert_true(clock_now_ns() < deadline && receive(fd));
            turn();
        }
        end += response_length(last);
    }
    turn();
    assert_true(receive(fd));
    assert_int_equal(reply.length, end);
    return reply.data + last;
}

static const char *exchange(int fd, const char *request)
{
    say(fd, request);
    return hear(fd, 1);
}

static void set_text(const char *text)
{
    http_body_release(page);
    page = http_body_of(text);
}

static void serve_next(void *context, struct http_response *response)
{
    const char *query = response->query;

    *response = next;
    if (next.ticket == 0)
        response->body = http_body_of(query != NULL ? query : "none");
}

static int dial_changing(void)
{
    next = (struct http_response){.status = 200, .content_type = "text/html"};
    http_server_route(server, "/changing", serve_next, NULL);
    return dial("");
}

static void each_answer_has_the_newest_page_and_the_same_headers(void **state)
{
    int fd = dial("");
    char *first = xstrdup(strstr(exchange(fd, SCRAPE), "Content-Length"));

    assert_string_equal(strstr(exchange(fd, SCRAPE), "Content-Length"), first);
    assert_has(reply.data, "HTTP/1.1 200 OK\r\nDate: ");
    set_text("newer\n");
    assert_string_equal(body_of(exchange(fd, SCRAPE)), "newer\n");
    free(first);
    close(fd);
}

static void another_request_of_the_same_length_is_read_afresh(void **state)
{
    int fd = dial("");

    for (int i = 0; i < 6; i++) {
        exchange(fd, i / 2 == 1 ? "GET /page HTTP/1.1\r\nAccept-Encoding: zstd\r\n\r\n"
                                : "GET /page HTTP/1.1\r\nAccept-Encoding: gzip\r\n\r\n");
        assert_int_equal(strstr(reply.data, "Content-Encoding: gzip") == NULL, i / 2 == 1);
    }
    for (int i = 0; i < 2; i++)
        assert_has(exchange(fd, "GET /gone HTTP/1.1\r\nAccept-Encoding: gzip\r\n\r\n"), " 404 ");
    close(fd);
}

static void requests_that_come_together_or_in_parts_each_get_one_answer(void **state)
{
    int fd = dial("");

    for (int i = 0; i < 3; i++) {
        say(fd, SCRAPE SCRAPE);
        hear(fd, 2);
    }
    for (int i = 0; i < 3; i++) {
        say(fd, "GET /page HTTP/1.1\r\n");
        hear(fd, 0);
        exchange(fd, "\r\n");
    }
    exchange(fd, SCRAPE "GET /gone HTTP/1.1\r\n");
    assert_has(exchange(fd, "\r\n"), " 404 ");
    close(fd);
}

static void the_same_bytes_as_a_body_are_no_request(void **state)
{
    struct buffer post = {0};
    int fd = dial("");

    buffer_printf(&post, "POST /gone HTTP/1.1\r\nContent-Length: %zu\r\n\r\n", strlen(SCRAPE));
    exchange(fd, SCRAPE);
    exchange(fd, SCRAPE);
    say(fd, post.data);
    assert_has(exchange(fd, SCRAPE), " 404 ");
    buffer_free(&post);
    close(fd);
}

static void a_query_reaches_the_handler_every_time(void **state)
{
    int fd = dial_changing();

    for (int i = 0; i < 3; i++)
        assert_string_equal(body_of(exchange(fd, "GET /changing?a=b HTTP/1.1\r\n\r\n")), "a=b");
    close(fd);
}

static void a_route_may_begin_to_refuse_or_to_answer_later(void **state)
{
    int fd = dial_changing();

    exchange(fd, CHANGING);
    next.status = 503;
    assert_has(exchange(fd, CHANGING), " 503 ");
    next.status = 200;
    assert_has(exchange(fd, CHANGING), " 200 ");
    next.ticket = 7;
    say(fd, CHANGING);
    next.ticket = 0;
    say(fd, CHANGING);
    hear(fd, 0);
    http_server_complete(server, 7, &(struct http_response){200, "text/html", page});
    assert_string_equal(body_of(hear(fd, 2)), "none");
    assert_has(reply.data, "hello\nHTTP/1.1 200 ");
    close(fd);
}

static void an_answer_too_large_for_the_socket_arrives_whole_and_before_the_next(void **state)
{
    struct buffer text = {0}, copy = {0};
    int fd = dial("");

    exchange(fd, SCRAPE);
    for (int i = 0; i < 1000000; i++)
        buffer_printf(&text, "%d\n", i);
    buffer_add(&copy, text.data);
    set_page(&text);
    say(fd, SCRAPE);
    set_text("newer\n");
    say(fd, SCRAPE);
    assert_string_equal(body_of(hear(fd, 2)), "newer\n");
    assert_memory_equal(body_of(reply.data), copy.data, copy.length);
    buffer_free(&copy);
    close(fd);
}

static void a_client_may_leave_in_the_middle_of_an_answer(void **state)
{
    int fd = dial("");

    exchange(fd, SCRAPE);
    size_t length = set_large_page();
    say(fd, SCRAPE);
    close(fd);
    assert_int_equal(strlen(body_of(ask(GET_PAGE))), length);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SERVER_TEST(each_answer_has_the_newest_page_and_the_same_headers),
        SERVER_TEST(another_request_of_the_same_length_is_read_afresh),
        SERVER_TEST(requests_that_come_together_or_in_parts_each_get_one_answer),
        SERVER_TEST(the_same_bytes_as_a_body_are_no_request),
        SERVER_TEST(a_query_reaches_the_handler_every_time),
        SERVER_TEST(a_route_may_begin_to_refuse_or_to_answer_later),
        SERVER_TEST(an_answer_too_large_for_the_socket_arrives_whole_and_before_the_next),
        SERVER_TEST(a_client_may_leave_in_the_middle_of_an_answer),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
