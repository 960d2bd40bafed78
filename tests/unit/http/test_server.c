#include "fixture.h"
#include "http/body.h"

#include <time.h>
#include <zlib.h>

static time_t today = 1000000000;

/* In place of the C library's, so that a test decides when the Date header changes. */
time_t time(time_t *out)
{
    return out != NULL ? *out = today : today;
}

static void any_method_and_query_get_the_page(void **state)
{
    assert_string_equal(body_of(ask("GET /page?a=b HTTP/1.0\r\n\r\n")), "hello\n");
    assert_has(reply.data, " 200 OK\r\n");
    assert_has(reply.data, "Content-Type: text/plain; charset=utf-8\r\n");
    assert_has(reply.data, "X-Content-Type-Options: nosniff\r\n");
    assert_has(reply.data, "Vary: Accept-Encoding\r\n");
    assert_string_equal(body_of(ask("POST /page HTTP/1.0\r\nContent-Length: 1\r\n\r\nx")),
                        "hello\n");
    assert_string_equal(body_of(ask("OPTIONS /page HTTP/1.0\r\n\r\n")), "hello\n");
}

static void head_has_a_length_and_no_body(void **state)
{
    assert_string_equal(body_of(ask("HEAD /page HTTP/1.0\r\n\r\n")), "");
    assert_has(reply.data, "Content-Length: 6\r\n");
}

static void other_paths_are_not_found(void **state)
{
    assert_has(ask("GET /page/x HTTP/1.0\r\n\r\n"), " 404 ");
    assert_has(ask("CONNECT 127.0.0.1:1 HTTP/1.0\r\n\r\n"), " 404 ");
    assert_has(ask("nonsense\r\n\r\n"), " 400 ");
}

static void refuse(void *context, struct http_response *response)
{
    *response = (struct http_response){503, "text/html", NULL, "Retry-After", context};
}

static void a_handler_sets_status_and_headers(void **state)
{
    http_server_route(server, "/ready", refuse, "5");
    assert_has(ask("GET /ready HTTP/1.0\r\n\r\n"), " 503 ");
    assert_has(reply.data, "Content-Type: text/html\r\n");
    assert_has(reply.data, "Retry-After: 5\r\n");
    assert_has(reply.data, "Content-Length: 0\r\n");
}

static void a_connection_serves_several_requests(void **state)
{
    assert_string_equal(body_of(body_of(ask("GET /page HTTP/1.1\r\n\r\n" GET_PAGE))), "hello\n");
}

/* From the 16th on, they are sent from a file; and none fits the socket's buffer. */
static void a_page_in_demand_keeps_every_byte(void **state)
{
    struct buffer text = {0};

    for (int i = 0; i < 100000; i++)
        buffer_printf(&text, "%d\n", i);
    set_page(&text);
    for (int i = 0; i < 20; i++) {
        const char *first = body_of(ask("GET /page HTTP/1.1\r\n\r\nHEAD /page HTTP/1.0\r\n\r\n"));
        size_t length = strlen(http_body_text(page));
        assert_memory_equal(first, http_body_text(page), length);
        assert_memory_equal(first + length, "HTTP/1.0 200 ", 13);
    }
    struct buffer head = {0};
    buffer_append(&head, reply.data, body_of(reply.data) - reply.data);
    assert_true(http_body_file(page, &head, http_body_content(page, &(bool){false})) >= 0);
    assert_has(head.data, "Date: Sun, 09 Sep 2001 01:46:40 GMT\r\n");
    buffer_free(&head);
    today++;
    assert_has(ask("GET /page HTTP/1.1\r\n\r\n" GET_PAGE),
               "HTTP/1.1 200 OK\r\nDate: Sun, 09 Sep 2001 01:46:41");
}

static void a_client_that_asks_to_close_is_told_so(void **state)
{
    assert_has(ask("GET /page HTTP/1.1\r\nConnection: close\r\n\r\n"), "Connection: close\r\n");
}

static void gzip_unpacks_to_the_page(void **state)
{
    size_t length = set_large_page();
    const char *packed = body_of(ask("GET /page HTTP/1.0\r\nAccept-Encoding: gzip\r\n\r\n"));
    char *text = xcalloc(length + 1, 1);
    z_stream stream = {.next_in = (Bytef *)packed,
                       .avail_in = reply.data + reply.length - packed,
                       .next_out = (Bytef *)text,
                       .avail_out = length + 1};

    assert_has(reply.data, "Content-Encoding: gzip\r\n");
    assert_int_equal(inflateInit2(&stream, 16 + MAX_WBITS), Z_OK);
    assert_int_equal(inflate(&stream, Z_FINISH), Z_STREAM_END);
    assert_true(strcmp(text, body_of(ask(GET_PAGE))) == 0);
    inflateEnd(&stream);
    free(text);
}

static void gzip_is_used_only_where_accepted(void **state)
{
    const char *yes[] = {"gzip", "br, GZip ;q=0.5", "*", "br;q=0,gzip", "gzip, *;q=0"};
    const char *no[] = {NULL, "", ",", "gzipped", "gzip;q=0", "*, gzip; Q=0.000", "*;q=0"};

    for (size_t i = 0; i < ARRAY_LEN(yes); i++)
        assert_true(http_accepts_gzip(yes[i]));
    for (size_t i = 0; i < ARRAY_LEN(no); i++)
        assert_false(http_accepts_gzip(no[i]));
}

static void a_body_outlives_its_replacement(void **state)
{
    size_t length = set_large_page();
    int fd = dial(GET_PAGE);
    char first = 0;

    while (recv(fd, &first, 1, MSG_DONTWAIT) < 0)
        turn();
    set_page(&(struct buffer){0});
    assert_int_equal(strlen(body_of(read_to_end(fd))), length);
    assert_string_equal(body_of(ask(GET_PAGE)), "");
    close(fd);
}

static void bad_addresses_are_explained(void **state)
{
    const char *bad[] = {"", "9400", "127.0.0.1:", "127.0.0.1:65536", "::1:0", "[::1:0", "[:0"};

    for (size_t i = 0; i < ARRAY_LEN(bad); i++) {
        buffer_clear(&reply);
        assert_null(http_server_new(loop, bad[i], &reply));
        assert_has(reply.data, "write HOST:PORT");
    }
    assert_null(http_server_new(loop, http_server_address(server), &reply));
    assert_has(reply.data, strerror(EADDRINUSE));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SERVER_TEST(any_method_and_query_get_the_page),
        SERVER_TEST(head_has_a_length_and_no_body),
        SERVER_TEST(other_paths_are_not_found),
        SERVER_TEST(a_handler_sets_status_and_headers),
        SERVER_TEST(a_connection_serves_several_requests),
        SERVER_TEST(a_page_in_demand_keeps_every_byte),
        SERVER_TEST(a_client_that_asks_to_close_is_told_so),
        SERVER_TEST(gzip_unpacks_to_the_page),
        SERVER_TEST(gzip_is_used_only_where_accepted),
        SERVER_TEST(a_body_outlives_its_replacement),
        SERVER_TEST(bad_addresses_are_explained),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
