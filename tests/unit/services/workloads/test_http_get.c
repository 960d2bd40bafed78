#include "base/clock.h"
#include "services/workloads/http_get.h"
#include "unit.h"

#include <event2/bufferevent.h>
#include <event2/event.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

/* Takes connections, and never answers. */
static int listen_on_loopback(uint16_t *port)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof(address);
    int fd = socket(AF_INET, SOCK_STREAM, 0);

    assert_int_equal(bind(fd, (struct sockaddr *)&address, size), 0);
    assert_int_equal(listen(fd, 1), 0);
    assert_int_equal(getsockname(fd, (struct sockaddr *)&address, &size), 0);
    *port = ntohs(address.sin_port);
    return fd;
}

/* A TLS stream defers its callbacks, so a stop or a deadline can come while one is due. */
static void a_request_cut_short_with_a_callback_due_closes_its_socket(void **state)
{
    struct http_get get = {.host = "127.0.0.1",
                           .path = "/",
                           .accept = "*/*",
                           .deadline_ns = clock_now_ns() + 60 * SECOND,
                           .stop_fd = eventfd(1, 0),
                           .loop = event_base_new()};
    int listener = listen_on_loopback(&get.port);
    struct bufferevent *stream = bufferevent_socket_new(get.loop, -1, BEV_OPT_CLOSE_ON_FREE);
    struct buffer error = {0};

    assert_true(http_get_start(&get, stream, &error));
    http_get_await(&get);
    assert_false(get.ended);
    int fd = bufferevent_getfd(stream);
    assert_int_not_equal(fcntl(fd, F_GETFD), -1);
    bufferevent_trigger_event(stream, BEV_EVENT_CONNECTED, BEV_TRIG_DEFER_CALLBACKS);
    http_get_finish(&get);
    assert_int_equal(fcntl(fd, F_GETFD), -1);
    close(get.stop_fd);
    close(listener);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_request_cut_short_with_a_callback_due_closes_its_socket),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
