#include "fixture.h"
#include "http/clients.h"

#include <event2/http.h>
#include <sys/resource.h>

static void oversized_requests_are_refused(void **state)
{
    struct buffer request = {0};

    buffer_printf(&request, "GET /page HTTP/1.0\r\nA: %*s\r\n\r\n", HTTP_MAX_HEADER_BYTES, "a");
    assert_has(ask(request.data), " 400 ");
    assert_has(ask("POST /page HTTP/1.0\r\nContent-Length: 4097\r\n\r\n"), " 413 ");
    buffer_free(&request);
}

static void a_full_server_evicts_its_oldest_client(void **state)
{
    int idle[HTTP_MAX_CLIENTS];

    for (size_t i = 0; i < ARRAY_LEN(idle); i++) {
        idle[i] = dial("GET /pa");
        turn();
    }
    assert_string_equal(body_of(ask(GET_PAGE)), "hello\n");
    for (size_t i = 0; i < ARRAY_LEN(idle); i++) {
        assert_int_equal(receive(idle[i]), i > 0);
        close(idle[i]);
    }
}

static void a_burst_does_not_evict_a_waiting_request(void **state)
{
    int scrape = dial(GET_PAGE);
    int burst[2 * HTTP_MAX_CLIENTS];

    for (size_t i = 0; i < ARRAY_LEN(burst); i++)
        burst[i] = dial("");
    assert_string_equal(body_of(read_to_end(scrape)), "hello\n");
    for (size_t i = 0; i < ARRAY_LEN(burst); i++)
        close(burst[i]);
    close(scrape);
}

static void slow_writers_and_readers_are_dropped(void **state)
{
    size_t length = set_large_page();
    int reader = dial(GET_PAGE);
    int64_t deadline = clock_now_ns() + PATIENCE_NS;

    for (int i = 0; i < 1000; i++)
        turn();
    int writer = dial("GET /page HTTP/1.0\r\nA: ");
    while (receive(writer)) {
        assert_true(clock_now_ns() < deadline);
        send(writer, "a", 1, MSG_NOSIGNAL);
        clock_sleep_ns(50 * MS);
        turn();
    }
    assert_int_equal(reply.length, 0);
    assert_in_range(strlen(read_to_end(reader)), 1, length - 1);
    close(reader);
    close(writer);
}

static void input_cannot_pile_up_behind_a_response(void **state)
{
    static const char filler[65536];
    size_t length = set_large_page();
    int fd = dial("GET /page HTTP/1.1\r\n\r\n");

    for (size_t sent = 0; sent < length; turn()) {
        ssize_t step = send(fd, filler, sizeof(filler), MSG_DONTWAIT | MSG_NOSIGNAL);
        if (step < 0 && errno != EAGAIN) {
            close(fd);
            return;
        }
        sent += step > 0 ? step : 0;
    }
    fail_msg("the server took %zu bytes that it had no use for", length);
}

/* As `nc -N` and BusyBox's `nc` do when their input ends. */
static void a_client_that_shuts_its_sending_side_gets_the_whole_page(void **state)
{
    const char *requests[] = {GET_PAGE, "GET /page HTTP/1.1\r\n\r\n"};
    size_t length = set_large_page();

    for (size_t i = 0; i < ARRAY_LEN(requests); i++) {
        int fd = dial(requests[i]);
        assert_int_equal(shutdown(fd, SHUT_WR), 0);
        assert_int_equal(strlen(body_of(read_to_end(fd))), length);
        close(fd);
    }
}

static void put_off(void *asked, struct http_response *response)
{
    *(bool *)asked = true;
    response->ticket = 1;
}

static void a_client_that_shuts_its_sending_side_gets_a_late_answer(void **state)
{
    struct http_response late = {.status = HTTP_OK, .content_type = HTTP_PLAIN_TEXT, .body = page};
    int64_t deadline = clock_now_ns() + PATIENCE_NS;
    bool asked = false;

    http_server_route(server, "/late", put_off, &asked);
    int fd = dial("GET /late HTTP/1.1\r\n\r\n");
    assert_int_equal(shutdown(fd, SHUT_WR), 0);
    for (; !asked; turn())
        assert_true(clock_now_ns() < deadline);
    turn(); /* in which the server could see the end of the input */
    http_server_complete(server, 1, &late);
    assert_string_equal(body_of(read_to_end(fd)), "hello\n");
    close(fd);
}

/* Leaves no descriptor for accept, and returns the limit to restore. */
static struct rlimit use_up_descriptors(void)
{
    struct rlimit before;
    int lowest_free = socket(AF_INET, SOCK_STREAM, 0);

    close(lowest_free);
    getrlimit(RLIMIT_NOFILE, &before);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){lowest_free, before.rlim_max}), 0);
    return before;
}

static void without_descriptors_an_idle_client_makes_room(void **state)
{
    int idle = dial("");

    ask(GET_PAGE);
    int scrape = dial(GET_PAGE);
    struct rlimit before = use_up_descriptors();
    read_to_end(scrape);
    setrlimit(RLIMIT_NOFILE, &before);
    assert_string_equal(body_of(reply.data), "hello\n");
    assert_false(receive(idle));
    close(idle);
    close(scrape);
}

static void without_descriptors_the_loop_waits_and_recovers(void **state)
{
    int scrape = dial(GET_PAGE);
    struct rlimit before = use_up_descriptors();
    int turns = 0;

    for (int64_t end = clock_now_ns() + 300 * MS; clock_now_ns() < end; turns++)
        event_base_loop(loop, EVLOOP_ONCE);
    setrlimit(RLIMIT_NOFILE, &before);
    assert_in_range(turns, 1, 20);
    assert_string_equal(body_of(read_to_end(scrape)), "hello\n");
    close(scrape);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SERVER_TEST(oversized_requests_are_refused),
        SERVER_TEST(a_full_server_evicts_its_oldest_client),
        SERVER_TEST(a_burst_does_not_evict_a_waiting_request),
        SERVER_TEST(slow_writers_and_readers_are_dropped),
        SERVER_TEST(input_cannot_pile_up_behind_a_response),
        SERVER_TEST(a_client_that_shuts_its_sending_side_gets_the_whole_page),
        SERVER_TEST(a_client_that_shuts_its_sending_side_gets_a_late_answer),
        SERVER_TEST(without_descriptors_an_idle_client_makes_room),
        SERVER_TEST(without_descriptors_the_loop_waits_and_recovers),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
