/*
 * The simulated node's kernel log, PCI bus and state folder. The product reads the log through a
 * real descriptor. The functions here that are not static take the place of those it would link.
 */
#pragma once

#include "base/memory_room.h"
#include "model_node.h"
#include "services/health/pci_bus.h"
#include "services/health/state_file.h"
#include "unit.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

static struct {
    char text[8192];
    size_t length;
    unsigned sequence;
    int64_t written_wall_ns;
    int reader, writer; /* while an engine has it open; else -1 */
    int notifier;
} kernel_log = {.reader = -1, .writer = -1};

static struct {
    const struct saved_state *state, *backup;
    unsigned boot; /* in which the state was written */
    bool is_cut_off;
    struct arena arena;
    ARRAY_OF(void *) written;
} disk;

static char host_root[] = "/tmp/warpgauge-schedules-XXXXXX";
static const char *const boot_id_path[] = {"proc", "proc/sys", "proc/sys/kernel",
                                           "proc/sys/kernel/random",
                                           "proc/sys/kernel/random/boot_id"};
static int boot_id_fd;

static void host_make(void)
{
    assert_non_null(mkdtemp(host_root));
    int root = open(host_root, O_RDONLY | O_DIRECTORY);
    for (size_t i = 0; i + 1 < ARRAY_LEN(boot_id_path); i++)
        assert_int_equal(mkdirat(root, boot_id_path[i], 0700), 0);
    boot_id_fd = openat(root, boot_id_path[ARRAY_LEN(boot_id_path) - 1], O_WRONLY | O_CREAT, 0600);
    close(root);
}

static void host_remove(void)
{
    int root = open(host_root, O_RDONLY | O_DIRECTORY);

    for (size_t i = ARRAY_LEN(boot_id_path); i-- > 0;)
        unlinkat(root, boot_id_path[i], i + 1 < ARRAY_LEN(boot_id_path) ? AT_REMOVEDIR : 0);
    close(root);
    close(boot_id_fd);
    rmdir(host_root);
}

static void kernel_log_write(const char *message)
{
    char *line = kernel_log.text + kernel_log.length;
    size_t room = sizeof(kernel_log.text) - kernel_log.length;
    bool is_kmsg = node.schedule.log == LOG_KMSG;
    int length = snprintf(line, room,
                          is_kmsg ? "4,%u,%" PRId64 ",-;%s\n"
                                  : "Jan  1 00:00:%02u node kernel: [%" PRId64 "] %s\n",
                          kernel_log.sequence++, loop.now_ns / 1000, message);

    assert_in_range(length, 1, room - 1);
    kernel_log.written_wall_ns = clock_wall_ns();
    if (kernel_log.writer >= 0) {
        ssize_t written =
            is_kmsg ? write(kernel_log.writer, line, (size_t)length)
                    : pwrite(kernel_log.writer, line, (size_t)length, (off_t)kernel_log.length);
        struct event *reader = loop_reader_of(is_kmsg ? kernel_log.reader : kernel_log.notifier);
        assert_int_equal(written, length);
        if (reader != NULL)
            loop_plan(reader, loop.now_ns);
    }
    kernel_log.length += (size_t)length;
}

/* As the launcher does. /dev/kmsg is played by a pipe that holds every record of the boot. */
static int kernel_log_open(void)
{
    int fds[2];

    if (node.schedule.log == LOG_UNREADABLE)
        return -1;
    if (node.schedule.log == LOG_KMSG) {
        assert_int_equal(pipe(fds), 0);
    } else {
        fds[0] = memfd_create("kern.log", 0);
        fds[1] = dup(fds[0]);
    }
    kernel_log.reader = fds[0];
    kernel_log.writer = fds[1];
    assert_int_equal(write(fds[1], kernel_log.text, kernel_log.length), kernel_log.length);
    return fds[0];
}

static void kernel_log_close(void)
{
    if (kernel_log.writer >= 0)
        close(kernel_log.writer);
    kernel_log.reader = kernel_log.writer = -1;
}

static void host_boot(void)
{
    char id = (char)('a' + node.boots++);

    assert_int_equal(pwrite(boot_id_fd, &id, 1, 0), 1);
    if (node.boots == 1 || node.schedule.log == LOG_KMSG)
        kernel_log.length = kernel_log.sequence = 0;
    kernel_log_write("Linux version 6.8.0 (gcc)");
    kernel_log_write("NVRM: loading NVIDIA UNIX x86_64 Kernel Module  580.1");
}

int fstat(int fd, struct stat *file)
{
    int result = fstatat(fd, "", file, AT_EMPTY_PATH);

    if (result == 0 && fd == kernel_log.reader && node.schedule.log == LOG_KMSG) {
        file->st_mode = S_IFCHR;
        file->st_rdev = makedev(1, 11);
    } else if (result == 0 && fd == kernel_log.reader) {
        file->st_mtim = (struct timespec){kernel_log.written_wall_ns / SECOND,
                                          kernel_log.written_wall_ns % SECOND};
    }
    return result;
}

/* Closing a real one takes milliseconds. This one always has something to read. */
int inotify_init1(int flags)
{
    return kernel_log.notifier = open("/dev/zero", O_RDONLY);
}

int inotify_add_watch(int fd, const char *path, uint32_t mask)
{
    return 1;
}

int inotify_rm_watch(int fd, int watch)
{
    return 0;
}

struct memory_room memory_room_read(const char *root)
{
    return (struct memory_room){SIZE_MAX, SIZE_MAX};
}

/* A GPU stays on the bus whatever befalls it. */
void pci_bus_read(const char *root, struct pci_bus *out)
{
    out->is_readable = node.schedule.shows_pci_bus;
    out->is_confined = false;
    for (out->count = 0; out->is_readable && out->count < node.schedule.gpu_count; out->count++) {
        pci_address_parse(gpu_bus_ids[out->count], &out->gpus[out->count].address);
        out->gpus[out->count].state = BUS_GIVEN;
    }
}

enum bus_state pci_bus_state(const struct pci_bus *bus, const struct pci_address *address)
{
    return bus->is_readable ? BUS_GIVEN : BUS_ABSENT;
}

static void disk_wipe(void)
{
    FOR_EACH(state, disk.written)
        arena_free(&((struct saved_state *)*state)->arena);
    arena_free(&disk.arena);
    memset(&disk, 0, sizeof(disk));
}

struct state_file *state_file_new(const char *folder)
{
    return NULL;
}

void state_file_free(struct state_file *file)
{
}

void state_file_lock(struct state_file *file, int64_t patience_ns)
{
}

bool state_file_read(struct state_file *file, state_taker *take, void *context, bool may_repair)
{
    struct saved_state read = {0};

    if (disk.state == NULL)
        return true;
    /* Saving is a third of all the work, so only a state that is read goes through its schema. */
    codec_copy(&saved_state_schema, disk.state, &disk.arena, &read);
    assert_true(take(context, &read));
    return true;
}

bool state_file_was_damaged(const struct state_file *file)
{
    return false;
}

void state_file_write(struct state_file *file, struct saved_state given, bool lasting)
{
    struct saved_state *state = arena_alloc(&disk.arena, 1, sizeof(*state));

    *state = given;
    *ARRAY_ADD(&disk.arena, &disk.written) = state;
    if (disk.is_cut_off)
        return;
    disk.state = state;
    disk.boot = node.boots;
    if (lasting)
        disk.backup = state;
}

bool state_file_is_written(struct state_file *file)
{
    return true;
}
