#include "base/clock.h"
#include "sources/nvidia/xid/backlog.h"
#include "unit.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* The backlog knows /dev/kmsg by its mode alone, so a file in memory can stand for it. */
static const struct stat kmsg = {.st_mode = S_IFCHR};
static struct backlog backlog;
static struct line_reader reader;
static struct stat file;
static int fd;

static int start(void **state)
{
    fd = memfd_create("log", 0);
    return fd < 0;
}

static int stop(void **state)
{
    return close(fd);
}

static void append(const char *text)
{
    assert_int_equal(fstat(fd, &file), 0);
    assert_int_equal(pwrite(fd, text, strlen(text), file.st_size), strlen(text));
    assert_int_equal(fstat(fd, &file), 0);
}

static void open_as(const struct stat *kind, struct backlog_start from)
{
    backlog = (struct backlog){.start = from};
    backlog_seek(&backlog, fd, kind);
    line_reader_start(&reader, fd, S_ISREG(kind->st_mode));
}

static void resume_kmsg(int64_t sequence, bool is_of_this_boot)
{
    open_as(&kmsg, (struct backlog_start){.place = {.kind = PLACE_KMSG, .position = sequence},
                                          .is_of_this_boot = is_of_this_boot});
}

static bool is_unread(const char *line)
{
    memcpy(reader.line, line, strlen(line));
    return backlog_is_unread(&backlog, &reader, strlen(line));
}

static bool is_unread_record(int64_t sequence, int64_t written_us)
{
    char line[80];

    snprintf(line, sizeof(line), "4,%" PRId64 ",%" PRId64 ",-;NVRM: text", sequence, written_us);
    return is_unread(line);
}

static void expect_next_sequence(int64_t sequence)
{
    struct log_place place = backlog_place(&backlog, &reader, &kmsg);

    assert_int_equal(place.kind, PLACE_KMSG);
    assert_int_equal(place.position, sequence);
}

static void kmsg_is_read_from_the_boot(void **state)
{
    struct xid_line line = {.kind = LINE_XID};

    open_as(&kmsg, (struct backlog_start){0});
    assert_int_equal(backlog_place(&backlog, &reader, &kmsg).kind, PLACE_NONE);
    assert_true(is_unread_record(0, 0));
    assert_true(is_unread_record(1, 2500));
    assert_int_equal(backlog_line_time_ns(&backlog), 2500 * 1000);
    assert_true(backlog_admits(&backlog, &line));
    assert_true(line.xid.from_backlog);
    assert_true(backlog.is_seamless);
    expect_next_sequence(2);
}

static void a_record_written_after_the_opening_is_new(void **state)
{
    struct xid_line line = {.kind = LINE_XID};

    open_as(&kmsg, (struct backlog_start){0});
    assert_true(is_unread_record(0, backlog.opened_ns / 1000 + 1));
    assert_true(backlog_admits(&backlog, &line));
    assert_false(line.xid.from_backlog);
    assert_true(backlog_line_time_ns(&backlog) >= backlog.opened_ns);
}

static void kmsg_resumes_at_the_first_unread_record(void **state)
{
    resume_kmsg(100, true);
    assert_false(is_unread_record(98, 1));
    assert_false(is_unread_record(99, 2));
    expect_next_sequence(100);
    assert_true(is_unread_record(100, 3));
    assert_false(is_unread_record(100, 3));
    assert_true(backlog.is_seamless);
    expect_next_sequence(101);
}

static void a_ring_that_overwrote_only_read_records_leaves_no_gap(void **state)
{
    resume_kmsg(100, true);
    assert_true(is_unread_record(100, 1));
    assert_true(backlog.is_seamless);
}

static void a_ring_that_overwrote_unread_records_leaves_a_gap(void **state)
{
    resume_kmsg(100, true);
    assert_true(is_unread_record(101, 1));
    assert_false(backlog.is_seamless);
    expect_next_sequence(102);

    open_as(&kmsg, (struct backlog_start){0});
    assert_true(is_unread_record(1, 1));
    assert_false(backlog.is_seamless);
}

static void a_ring_that_overtakes_the_reader_leaves_a_gap(void **state)
{
    resume_kmsg(100, true);
    assert_false(is_unread_record(40, 1));
    assert_true(is_unread_record(150, 2));
    assert_false(backlog.is_seamless);
}

static void a_place_in_another_boot_or_log_skips_no_record(void **state)
{
    resume_kmsg(100, false);
    assert_true(is_unread_record(0, 1));
    assert_true(backlog.is_seamless);

    open_as(&kmsg, (struct backlog_start){.place = {.kind = PLACE_FILE, .position = 100},
                                          .is_of_this_boot = true});
    assert_true(is_unread_record(0, 1));
}

static void only_a_records_first_line_moves_the_place(void **state)
{
    resume_kmsg(7, true);
    assert_true(is_unread_record(7, 1));
    assert_false(is_unread(" DEVICE=+pci:0000:19:00.0,900,1"));
    assert_false(is_unread("no header"));
    assert_false(is_unread(""));
    assert_false(is_unread("4,99999999999999999999,1,-;text"));
    expect_next_sequence(8);
}

static void simulated_gpus_skip_what_kmsg_holds(void **state)
{
    append("4,0,1,-;old\n");
    open_as(&kmsg, (struct backlog_start){.skips_kmsg = true});
    assert_int_equal(lseek(fd, 0, SEEK_CUR), file.st_size);
    assert_false(backlog.is_being_read);
}

/* The first letters of the lines that count, in capitals for those of the backlog. */
static void expect_lines(const char *expected)
{
    char seen[16] = "";
    size_t count = 0, length;

    backlog_notice_truncation(&backlog, fd);
    for (enum line_result result; (result = line_reader_next(&reader, &length)) != LINE_AT_END;) {
        struct xid_line line = {.kind = reader.line[0] == 'z' ? LINE_BOOTED : LINE_XID};
        if (result == LINE_READY && backlog_is_unread(&backlog, &reader, length) &&
            backlog_admits(&backlog, &line))
            seen[count++] =
                (char)(line.xid.from_backlog ? toupper(reader.line[0]) : reader.line[0]);
    }
    assert_string_equal(seen, expected);
}

static struct backlog_start read_as_earlier_engine(void)
{
    append("a\nb\n");
    open_as(&file, (struct backlog_start){.trusts_file = true});
    expect_lines("AB");
    return (struct backlog_start){.place = backlog_place(&backlog, &reader, &file),
                                  .is_of_this_boot = true};
}

static void a_file_resumes_after_its_last_whole_line(void **state)
{
    struct backlog_start from = read_as_earlier_engine();

    append("c");
    expect_lines("");
    from.place = backlog_place(&backlog, &reader, &file);
    append("\nd\n");
    open_as(&file, from);
    append("e\n");
    expect_lines("CDe");
    assert_true(backlog.is_seamless);
}

static void another_file_of_the_same_length_is_read_whole(void **state)
{
    struct backlog_start from = read_as_earlier_engine();

    assert_int_equal(ftruncate(fd, 0), 0);
    append("c\nd\n");
    open_as(&file, from);
    expect_lines("CD");
    assert_false(backlog.is_seamless);
}

static void after_a_reboot_a_file_counts_from_the_banner(void **state)
{
    struct backlog_start from = read_as_earlier_engine();

    from.is_of_this_boot = false;
    append("c\nz\nd\n");
    open_as(&file, from);
    expect_lines("ZD");
    assert_false(backlog.is_seamless);
}

static void what_follows_a_truncation_is_new(void **state)
{
    append("a\nb\n");
    open_as(&file, (struct backlog_start){0});
    assert_int_equal(ftruncate(fd, 0), 0);
    append("c\nd\n");
    expect_lines("cd");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, start, stop)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(kmsg_is_read_from_the_boot),
        TEST(a_record_written_after_the_opening_is_new),
        TEST(kmsg_resumes_at_the_first_unread_record),
        TEST(a_ring_that_overwrote_only_read_records_leaves_no_gap),
        TEST(a_ring_that_overwrote_unread_records_leaves_a_gap),
        TEST(a_ring_that_overtakes_the_reader_leaves_a_gap),
        TEST(a_place_in_another_boot_or_log_skips_no_record),
        TEST(only_a_records_first_line_moves_the_place),
        TEST(simulated_gpus_skip_what_kmsg_holds),
        TEST(a_file_resumes_after_its_last_whole_line),
        TEST(another_file_of_the_same_length_is_read_whole),
        TEST(after_a_reboot_a_file_counts_from_the_banner),
        TEST(what_follows_a_truncation_is_new),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
