#include "fixture.h"
#include "http/linger.h"

#include <dirent.h>
#include <poll.h>

static size_t count_descriptors(void)
{
    DIR *folder = opendir("/proc/self/fd");
    size_t count = 0;

    assert_non_null(folder);
    while (readdir(folder) != NULL)
        count++;
    closedir(folder);
    return count;
}

static void wait_for_descriptors(size_t count)
{
    for (int64_t deadline = clock_now_ns() + PATIENCE_NS; count_descriptors() != count; turn())
        assert_true(clock_now_ns() < deadline);
}

static void wait_for_response(int fd)
{
    int64_t deadline = clock_now_ns() + PATIENCE_NS;

    for (; poll(&(struct pollfd){fd, POLLIN, 0}, 1, 0) == 0; turn())
        assert_true(clock_now_ns() < deadline);
}

/* A client that has its response, and stays connected. */
static int stay(void)
{
    int fd = dial(GET_PAGE);

    assert_string_equal(body_of(read_to_end(fd)), "hello\n");
    return fd;
}

/* Such as an empty line, a further request, or the alert with which TLS ends its output. */
static void input_after_the_last_request_does_not_cut_the_page(void **state)
{
    const char *requests[] = {GET_PAGE, "GET /page HTTP/1.1\r\nConnection: close\r\n\r\n"};
    size_t length = set_large_page();

    for (size_t i = 0; i < ARRAY_LEN(requests); i++) {
        int fd = dial(requests[i]);
        wait_for_response(fd);
        assert_int_equal(send(fd, "\r\n", 2, 0), 2);
        /* A slow reader leaves the end of the page in the server's socket. */
        buffer_clear(&reply);
        for (int64_t deadline = clock_now_ns() + PATIENCE_NS; receive(fd); turn())
            assert_true(clock_now_ns() < deadline);
        assert_int_equal(strlen(body_of(reply.data)), length);
        close(fd);
    }
}

static void lingering_ends_when_the_client_closes(void **state)
{
    size_t before = count_descriptors();

    http_server_allow(server, 2 * PATIENCE_NS, 2 * PATIENCE_NS);
    int fd = stay();
    assert_int_equal(count_descriptors(), before + 2);
    close(fd);
    wait_for_descriptors(before);
}

static void lingering_ends_when_the_time_is_up(void **state)
{
    size_t before = count_descriptors();
    int fd = stay();

    wait_for_descriptors(before + 1);
    close(fd);
}

static void lingering_ends_after_too_much_input(void **state)
{
    static const char filler[HTTP_MAX_LINGER_BYTES + 1];
    size_t before = count_descriptors();

    http_server_allow(server, 2 * PATIENCE_NS, 2 * PATIENCE_NS);
    int fd = stay();
    assert_int_equal(send(fd, filler, sizeof(filler), 0), sizeof(filler));
    wait_for_descriptors(before + 1);
    close(fd);
}

static void only_so_many_linger(void **state)
{
    int clients[2 * HTTP_MAX_LINGERING];
    size_t before = count_descriptors();

    http_server_allow(server, 2 * PATIENCE_NS, 2 * PATIENCE_NS);
    for (size_t i = 0; i < ARRAY_LEN(clients); i++)
        clients[i] = stay();
    assert_int_equal(count_descriptors(), before + ARRAY_LEN(clients) + HTTP_MAX_LINGERING);
    for (size_t i = 0; i < ARRAY_LEN(clients); i++)
        close(clients[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SERVER_TEST(input_after_the_last_request_does_not_cut_the_page),
        SERVER_TEST(lingering_ends_when_the_client_closes),
        SERVER_TEST(lingering_ends_when_the_time_is_up),
        SERVER_TEST(lingering_ends_after_too_much_input),
        SERVER_TEST(only_so_many_linger),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
