#include "unit.h"

#include "base/buffer.h"
#include "tools/capture/reader.h"
#include "tools/capture/writer.h"

#include <errno.h>
#include <math.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char folder[] = "/tmp/warpgauge-capture-XXXXXX", path[64], copy[64];
static struct reason why;
static const struct capture_header header = {
    .gpu_name = "it's \033[2J",
    .period_ns = 100,
    .metric_count = 2,
    .metrics = {{"sm", UNIT_RATIO, "sm"}, {"x__y.pct", "", ""}}};

static struct capture_writer *create(void)
{
    struct capture_writer *writer;

    unlink(path);
    assert_int_equal(capture_create(path, false, &header, &writer, &why), STATUS_OK);
    return writer;
}

static enum status add(struct capture_writer *writer, int64_t start_ns, const char *gap)
{
    double values[] = {(double)start_ns, INFINITY};

    return capture_add(writer, &(struct capture_entry){start_ns, start_ns + 100, gap, values},
                       &why);
}

/* 5,000 samples with a gap in place of the eleventh. */
static void write_example(void)
{
    struct capture_writer *writer = create();

    for (int64_t i = 0; i < 5000; i++)
        assert_int_equal(add(writer, i * 100, i == 10 ? "overflow" : NULL), STATUS_OK);
    assert_int_equal(capture_finish(writer, &(struct capture_ending){true, "command", 7}, &why),
                     STATUS_OK);
}

/* -1 if the file is refused. */
static int count_entries(const char *file)
{
    struct capture_reader *reader;
    struct capture_entry entry;
    int count = 0;

    if (capture_open(file, &reader, &why) != STATUS_OK)
        return -1;
    while (capture_next(reader, &entry, &why))
        count++;
    capture_close(reader);
    return why.status == STATUS_OK ? count : -1;
}

static void what_is_written_is_read(void **state)
{
    struct capture_reader *reader;
    struct capture_entry entry;

    write_example();
    assert_int_equal(capture_open(path, &reader, &why), STATUS_OK);
    assert_string_equal(capture_header(reader)->gpu_name, "it's ?[2J");
    assert_int_equal(capture_find_role(capture_header(reader), "sm"), 0);
    assert_true(capture_ending(reader)->clean && capture_ending(reader)->exit_status == 7);
    for (int round = 0; round < 2; round++, capture_rewind(reader)) {
        for (int64_t i = 0; i < 5000; i++) {
            assert_true(capture_next(reader, &entry, &why));
            assert_true(entry.start_ns == i * 100 && entry.end_ns == i * 100 + 100);
            if (i == 10)
                assert_string_equal(entry.gap, "overflow");
            else
                assert_true(entry.values[0] == (double)entry.start_ns && isnan(entry.values[1]));
        }
        assert_false(capture_next(reader, &entry, &why));
        assert_int_equal(why.status, STATUS_OK);
    }
    capture_close(reader);
}

static void damage_is_named(void **state)
{
    static const char *const cases[][2] = {
        {"PRAGMA application_id = 1", "not a warpgauge capture"},
        {"PRAGMA user_version = 2", "version 2"},
        {"DROP TABLE timeline", "no such table"},
        {"DROP TABLE facts; CREATE VIEW facts AS SELECT 1 key, 2 value", "view"},
        {"DELETE FROM metrics", "no metrics"},
        {"WITH n(i) AS (SELECT 2 UNION SELECT i + 1 FROM n WHERE i < 48) "
         "INSERT INTO metrics(position) SELECT i FROM n",
         "too many"},
        {"UPDATE facts SET value = 0 WHERE key = 'period_ns'", "period"},
        {"UPDATE timeline SET samples = zeroblob(17) WHERE id = 1", "wrong size"},
        {"UPDATE timeline SET samples = zeroblob(16) WHERE id = 1", "outside its block"},
        {"UPDATE timeline SET samples = zeroblob(1600000) WHERE id = 1", "1024 KiB"},
        {"UPDATE timeline SET start_ns = 0 WHERE id = 3", "out of order"},
        {"UPDATE timeline SET end_ns = 9e18", "length"},
    };
    sqlite3 *db;

    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        write_example();
        sqlite3_open(path, &db);
        assert_int_equal(sqlite3_exec(db, cases[i][0], NULL, NULL, NULL), SQLITE_OK);
        sqlite3_close(db);
        assert_int_equal(count_entries(path), -1);
        if (strstr(why.text, cases[i][1]) == NULL)
            fail_msg("%s: %s", cases[i][0], why.text);
    }
    write_example();
    assert_int_equal(truncate(path, 30000), 0);
    assert_true(count_entries(path) == -1 && strstr(why.text, "damaged"));
    assert_true(count_entries(SOURCE_DIR "/LICENSE") == -1 && strstr(why.text, "not a warpgauge"));
    assert_true(count_entries(folder) == -1 && strstr(why.text, "regular file"));
}

static ssize_t (*write_hook)(int fd, const void *bytes, size_t size, off_t offset);
static int flushed, writes_checked;

static void hook_writes(void)
{
    sqlite3_vfs *vfs = sqlite3_vfs_find(NULL);

    vfs->xSetSystemCall(vfs, "pwrite", (sqlite3_syscall_ptr)write_hook);
    vfs->xSetSystemCall(vfs, "pwrite64", (sqlite3_syscall_ptr)write_hook);
}

static int unhook_writes(void **state)
{
    write_hook = NULL;
    hook_writes();
    return 0;
}

/* Reads what a process killed after this write would leave. */
static ssize_t write_and_check(int fd, const void *bytes, size_t size, off_t offset)
{
    ssize_t written = pwrite(fd, bytes, size, offset);
    struct buffer all = {0};
    FILE *file = fopen(copy, "w");

    assert_int_equal(buffer_read_file(&all, path, 16 * MIB), 0);
    fwrite(all.data, 1, all.length, file);
    fclose(file);
    buffer_free(&all);
    if (count_entries(copy) < flushed)
        fail_msg("after write %d: %s", writes_checked, why.text);
    writes_checked++;
    return written;
}

static void the_file_is_whole_after_every_write(void **state)
{
    struct capture_writer *writer = create();

    write_hook = write_and_check;
    hook_writes();
    for (int block = 0, count = 0; block < 30; block++, flushed = count) {
        for (int i = 0; i < 1 + block * 97 % 600; i++)
            assert_int_equal(add(writer, 100 * (int64_t)count++, NULL), STATUS_OK);
        assert_int_equal(capture_flush(writer, &why), STATUS_OK);
    }
    assert_int_equal(capture_finish(writer, &(struct capture_ending){0}, &why), STATUS_OK);
    assert_true(writes_checked > 60);
}

static ssize_t write_within_limit(int fd, const void *bytes, size_t size, off_t offset)
{
    errno = ENOSPC;
    return offset < 100000 ? pwrite(fd, bytes, size, offset) : -1;
}

static void a_full_disk_keeps_the_blocks_before_it_and_the_ending(void **state)
{
    struct capture_writer *writer = create();
    struct capture_reader *reader;

    write_hook = write_within_limit;
    hook_writes();
    for (int64_t i = 0; add(writer, i * 100, NULL) == STATUS_OK; i++)
        assert_true(i < 10000);
    assert_non_null(strstr(why.text, "full"));
    assert_int_equal(capture_finish(writer, &(struct capture_ending){false, "full", -1}, &why),
                     STATUS_OK);
    assert_int_equal(count_entries(path), CAPTURE_BLOCK_SAMPLES);
    assert_int_equal(capture_open(path, &reader, &why), STATUS_OK);
    assert_false(capture_ending(reader)->clean);
    assert_string_equal(capture_ending(reader)->cause, "full");
    capture_close(reader);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_is_written_is_read),
        cmocka_unit_test(damage_is_named),
        cmocka_unit_test_teardown(the_file_is_whole_after_every_write, unhook_writes),
        cmocka_unit_test_teardown(a_full_disk_keeps_the_blocks_before_it_and_the_ending,
                                  unhook_writes),
    };

    if (mkdtemp(folder) == NULL)
        return 1;
    snprintf(path, sizeof(path), "%s/capture", folder);
    snprintf(copy, sizeof(copy), "%s/copy", folder);

    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    unlink(path);
    unlink(copy);
    rmdir(folder);
    return failures;
}
