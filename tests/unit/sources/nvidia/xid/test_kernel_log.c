#undef _FORTIFY_SOURCE /* this file defines read */
#include <errno.h>
#include <event2/event.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "sources/nvidia/xid/kernel_log.h"
#include "unit.h"

#define XID(code) "NVRM: Xid (PCI:0000:3b:00): " #code ", Ch 1\n"

static char folder[64], path[80], rotated[80];
static struct event_base *loop;
static struct kernel_log *follower;
static unsigned count, last_code;
static int overrun_fd = -1;

/* Fails once as /dev/kmsg does when its ring has overtaken the reader. */
ssize_t read(int fd, void *to, size_t size)
{
    if (fd != overrun_fd)
        return syscall(SYS_read, fd, to, size);
    overrun_fd = -1;
    errno = EPIPE;
    return -1;
}

static void on_line(void *context, const struct xid_line *line)
{
    count += line->kind == LINE_XID;
    last_code = line->xid.code;
}

static void on_read(void *context)
{
}

static void attach(void *context)
{
    kernel_log_attach(follower, open(path, O_RDONLY | O_NONBLOCK));
}

static void append(const char *to, const char *text)
{
    FILE *file = fopen(to, "a");

    assert_non_null(file);
    fputs(text, file);
    fclose(file);
}

static void on_tick(evutil_socket_t fd, short what, void *ticked)
{
    *(bool *)ticked = true;
}

/* Runs until one turn finds nothing to do, which a follower that spins never allows. */
static void expect(unsigned expected_count, unsigned expected_code)
{
    bool idle = false;
    struct event *tick = evtimer_new(loop, on_tick, &idle);

    for (int turn = 0; !idle; turn++) {
        assert_true(turn < 10000);
        evtimer_add(tick, &(struct timeval){.tv_usec = 50000});
        event_base_loop(loop, EVLOOP_ONCE);
        idle = idle && count >= expected_count;
    }
    event_free(tick);
    assert_int_equal(count, expected_count);
    assert_int_equal(last_code, expected_code);
}

static int start(void **state)
{
    TEXT_COPY(folder, "/tmp/warpgauge-log-XXXXXX");
    assert_non_null(mkdtemp(folder));
    snprintf(path, sizeof(path), "%s/log", folder);
    snprintf(rotated, sizeof(rotated), "%s/log.1", folder);
    count = last_code = 0;
    loop = event_base_new();
    follower =
        kernel_log_new(loop, path, &(struct kernel_log_client){NULL, on_line, attach, on_read},
                       &(struct backlog_start){0});
    return 0;
}

static int stop(void **state)
{
    kernel_log_free(follower);
    event_base_free(loop);
    unlink(path);
    unlink(rotated);
    return rmdir(folder);
}

static void history_partial_and_long_lines(void **state)
{
    static char filler[20000];

    append(path, XID(79));
    attach(NULL);
    append(path, "NVRM: Xid (PCI:0000:3b:00): 3");
    expect(0, 0);
    append(path, "1, ");
    append(path, memset(filler, ' ', sizeof(filler) - 1));
    append(path, XID(48));
    expect(1, 31);
}

static void truncation_even_when_the_file_grows_back(void **state)
{
    append(path, XID(79));
    attach(NULL);
    assert_int_equal(truncate(path, 0), 0);
    append(path, XID(13) XID(31));
    expect(2, 31);
}

static void a_late_file_then_rotation(void **state)
{
    attach(NULL);
    expect(0, 0);
    append(path, XID(13));
    expect(1, 13);
    assert_int_equal(rename(path, rotated), 0);
    append(path, "");
    expect(1, 13);
    append(rotated, XID(31));
    append(path, XID(43));
    expect(3, 43);
    attach(NULL);
    expect(3, 43);
}

static void a_fifo_with_passing_writers_and_an_overrun(void **state)
{
    assert_int_equal(mkfifo(path, 0600), 0);
    int fd = open(path, O_RDONLY | O_NONBLOCK);
    kernel_log_attach(follower, fd);
    expect(0, 0);
    append(path, XID(13));
    expect(1, 13);
    overrun_fd = fd;
    append(path, XID(31));
    expect(2, 31);
    assert_int_equal(overrun_fd, -1);
}

static void a_storm_is_spread_over_turns(void **state)
{
    append(path, "");
    attach(NULL);
    append(path, "kernel: message repeated 5000 times: [ " XID(13));
    for (int i = 0; i < 5000; i++)
        append(path, XID(45));
    event_base_loop(loop, EVLOOP_ONCE);
    assert_in_range(count, 1, 1000);
    expect(10000, 45);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, start, stop)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(history_partial_and_long_lines), TEST(truncation_even_when_the_file_grows_back),
        TEST(a_late_file_then_rotation),      TEST(a_fifo_with_passing_writers_and_an_overrun),
        TEST(a_storm_is_spread_over_turns),
    };
    alarm(120); /* a lost line fails instead of hanging */
    return cmocka_run_group_tests(tests, NULL, NULL);
}
