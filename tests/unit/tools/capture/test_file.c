#include "unit.h"

#include "base/buffer.h"
#include "tools/capture/events.h"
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
    capture_add_gpu(writer, &header);
    return writer;
}

static enum status add(struct capture_writer *writer, int64_t start_ns, const char *gap)
{
    double values[] = {(double)start_ns, INFINITY};

    return capture_add(writer, 0, &(struct capture_entry){start_ns, start_ns + 100, gap, values},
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

/* 20,000 kernels on each of two GPUs, added out of order over several flushes, in one range. */
static void write_trace(void)
{
    struct capture_writer *writer = create();
    struct capture_header second = {.gpu_index = 5, .period_ns = 100, .metric_count = 1};
    uint32_t step = capture_add_name(writer, "step", 0),
             inner = capture_add_name(writer, "a", step);
    uint32_t kernel = capture_add_name(writer, "a", 0);
    const double one = 1;

    assert_int_equal(capture_add_name(writer, "a", step), inner);
    assert_int_equal(capture_add_gpu(writer, &second), 1);
    capture_add_process(writer, &(struct capture_process){42, 3, "python3", CAPTURE_NO_GPU, 0});
    for (int64_t i = 0; i < 40000; i++) {
        int64_t at = i * 7919 % 40000;
        capture_add_event(writer, &(struct capture_event){at, at + 9, UINT64_MAX, EVENT_KERNEL,
                                                          at % 2, 0, kernel, inner, 7, UINT32_MAX});
        if (i % 17000 != 0)
            continue;
        capture_add(writer, 1, &(struct capture_entry){i, i + 1, NULL, &one}, &why);
        add(writer, i, i == 0 ? "hole" : NULL);
        capture_flush(writer, &why);
    }
    capture_add_event(
        writer, &(struct capture_event){
                    .end_ns = 50000, .kind = EVENT_RANGE, .gpu = CAPTURE_NO_GPU, .name = step});
    capture_add_note(writer, &(struct capture_note){NOTE_KERNELS, 1, 5, "it's gone"});
    capture_add_exact(writer, &(struct capture_exact){.name = kernel, .value = 9007199254740991});
    assert_int_equal(capture_finish(writer, &(struct capture_ending){0}, &why), STATUS_OK);
}

static void each_gpu_has_its_samples_and_its_kernels_in_order(void **state)
{
    struct capture_reader *reader;
    struct capture_entry entry;
    struct capture_event event;
    int64_t samples = 0, ranges = 0, next_ns = 1;

    write_trace();
    assert_int_equal(capture_open(path, &reader, &why), STATUS_OK);
    const struct capture_trace *trace = capture_trace(reader);
    assert_int_equal(capture_gpu_count(reader), 2);
    capture_select_gpu(reader, 1);
    assert_int_equal(capture_header(reader)->gpu_index, 5);
    for (; capture_next(reader, &entry, &why); samples++)
        assert_true(entry.start_ns == samples * 17000 && entry.values[0] == 1);
    assert_true(samples == 3 && why.status == STATUS_OK);

    struct event_reader *events = events_open(reader, 1);
    while (events_next(events, &event, &why)) {
        ranges += event.kind == EVENT_RANGE;
        if (event.kind == EVENT_RANGE)
            continue;
        assert_true(event.start_ns == next_ns && event.end_ns == next_ns + 9 && event.gpu == 1);
        assert_true(event.amount == UINT64_MAX && event.graph == UINT32_MAX && event.stream == 7);
        assert_string_equal(trace->names[trace->names[event.range].parent].text, "step");
        next_ns += 2;
    }
    assert_true(why.status == STATUS_OK && next_ns == 40001 && ranges == 1);
    assert_true(trace->processes[0].pid == 42 && trace->processes[0].rank == 3);
    assert_string_equal(trace->notes[0].text, "it's gone");
    assert_true(trace->exact_count == 1 && trace->exact[0].value == 9007199254740991);
    events_close(events);
    capture_close(reader);
}

static void damage_to_the_trace_is_named(void **state)
{
    static const char *const cases[][2] = {
        {"UPDATE names SET parent = 2 WHERE id = 2", "older"},
        {"DELETE FROM exact; DELETE FROM names WHERE id = 3", "name or process"},
        {"UPDATE exact SET process = 1", "exact result"},
        {"UPDATE notes SET gpu = 2", "a note"},
        {"UPDATE events SET gpu = 2", "impossible time or GPU"},
        {"UPDATE events SET gpu = 0", "cannot be decoded"},
        {"UPDATE events SET events = x'0080'", "cannot be decoded"},
        {"UPDATE events SET events = NULL", "empty"},
    };
    struct capture_reader *reader;
    struct capture_event event;
    sqlite3 *db;

    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        write_trace();
        sqlite3_open(path, &db);
        assert_int_equal(sqlite3_exec(db, cases[i][0], NULL, NULL, NULL), SQLITE_OK);
        sqlite3_close(db);
        if (capture_open(path, &reader, &why) == STATUS_OK) {
            struct event_reader *events = events_open(reader, EVENTS_OF_ALL_GPUS);
            while (events_next(events, &event, &why))
                continue;
            events_close(events);
        }
        capture_close(reader);
        if (why.status == STATUS_OK || strstr(why.text, cases[i][1]) == NULL)
            fail_msg("%s: %s", cases[i][0], why.text);
    }
}

static void damage_is_named(void **state)
{
    static const char *const cases[][2] = {
        {"PRAGMA application_id = 1", "not a warpgauge capture"},
        {"PRAGMA user_version = 3", "version 3"},
        {"DROP TABLE timeline", "no such table"},
        {"DROP TABLE facts; CREATE VIEW facts AS SELECT 1 key, 2 value", "view"},
        {"DELETE FROM metrics", "no metrics"},
        {"WITH n(i) AS (SELECT 2 UNION SELECT i + 1 FROM n WHERE i < 48) "
         "INSERT INTO metrics(gpu) SELECT 0 FROM n",
         "too many"},
        {"UPDATE gpus SET period_ns = 0", "period"},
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
    assert_int_equal(truncate(path, 60000), 0);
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
    return offset < 125000 ? pwrite(fd, bytes, size, offset) : -1;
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
        cmocka_unit_test(each_gpu_has_its_samples_and_its_kernels_in_order),
        cmocka_unit_test(damage_to_the_trace_is_named),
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
