#include "tool/scenario.h"

#include "base/clock.h"
#include "inject/fault.h"
#include "inject/fault_table.h"
#include "tool/gpus.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    SCENARIO_VERSION = 1,
    MAX_SCENARIO_MIB = 1,
    MAX_DESCRIPTION_BYTES = 4096,
    MAX_FAULT_ENTRIES = 1024,
};

static struct place parse_file(const char *path)
{
    static const char byte_order_mark[] = "\ufeff";
    struct place top = {.key = path};
    struct buffer text = {0};
    int cause = buffer_read_file(&text, path, MAX_SCENARIO_MIB * MIB);

    if (cause == EFBIG) {
        warnx("%s: the scenario is larger than the limit of %d MiB", path, MAX_SCENARIO_MIB);
    } else if (cause != 0) {
        warnx("%s: %s", path, buffer_read_problem(cause));
    } else if (strlen(text.data) != text.length) {
        warnx("%s: it has a NUL byte, as UTF-16 does; save it as UTF-8", path);
    } else {
        size_t mark = strlen(byte_order_mark);
        size_t skipped = strncmp(text.data, byte_order_mark, mark) == 0 ? mark : 0;
        top = place_parse(path, text.data + skipped, text.length - skipped);
    }
    buffer_free(&text);
    return top;
}

static bool check_top(const struct place *top)
{
    static const char *const keys[] = {
        "version", "description", "gpus", "profiling_admin_only", "long_process_records",
        "faults",  NULL};
    struct place version = place_member(top, "version");
    struct place description = place_member(top, "description");
    const char *text;

    if (json_is_object(top->value) && json_number_value(version.value) != SCENARIO_VERSION)
        return place_fail(&version, "expected %d, as a number: this build reads no other",
                          SCENARIO_VERSION);
    return expect_object(top, keys) && read_text(&description, MAX_DESCRIPTION_BYTES, &text);
}

static bool add_fault(const struct place *fault, const struct world *world,
                      struct fault_table *table)
{
    struct place gpu = place_member(fault, "gpu");
    struct buffer error = {0};
    int64_t index = -1;

    if (!json_is_object(fault->value))
        return place_fail(fault, "expected an object");
    if (!read_integer(&gpu, 0, (int64_t)world->gpu_count - 1, &index))
        return false;
    json_t *keys = json_deep_copy(fault->value);
    json_object_del(keys, "gpu");
    char *text = json_dumps(keys, JSON_COMPACT);
    struct fault parsed;
    bool ok =
        (fault_parse(text, clock_now_ns(), &parsed, &error) &&
         fault_table_add(table, &parsed, index < 0 ? NULL : world->gpus[index].uuid, &error)) ||
        place_fail(fault, "%s", error.data);
    free(text);
    json_decref(keys);
    buffer_free(&error);
    return ok;
}

static bool fill(const struct place *top, struct world *world, struct fault_table *table)
{
    struct place gpus = place_member(top, "gpus");
    struct place admin_only = place_member(top, "profiling_admin_only");
    struct place long_records = place_member(top, "long_process_records");
    struct place faults = place_member(top, "faults");

    if (!read_gpus(&gpus, world) || !read_flag(&admin_only, &world->profiling_admin_only) ||
        !read_flag(&long_records, &world->long_process_records) ||
        !expect_array(&faults, MAX_FAULT_ENTRIES))
        return false;
    for (size_t i = 0; i < json_array_size(faults.value); i++) {
        struct place fault = place_element(&faults, i);
        if (!add_fault(&fault, world, table))
            return false;
    }
    return true;
}

/* Takes an empty file, and closes it. */
static struct world *build(const struct place *top, unsigned gpu_count, int fd)
{
    struct buffer error = {0};
    struct fault_table *table = fault_table_map(fd, &error);
    struct world *world = table ? world_create(fd, gpu_count) : NULL;

    if (world == NULL) {
        warnx("cannot write the world: %s", table ? strerror(errno) : error.data);
    } else if (!fill(top, world, table)) {
        world_unmap(world);
        world = NULL;
    }
    if (table != NULL)
        fault_table_unmap(table);
    buffer_free(&error);
    close(fd);
    return world;
}

static bool builds_in_memory(const struct place *top, unsigned gpu_count)
{
    int fd = memfd_create("trial world", MFD_CLOEXEC);

    if (fd < 0) {
        warn("memfd_create");
        return false;
    }
    struct world *trial = build(top, gpu_count, fd);
    bool built = trial != NULL;
    world_unmap(trial);
    return built;
}

static int open_emptied(const char *path)
{
    struct stat file;
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);

    if (fd < 0) {
        warn("%s", path);
        return -1;
    }
    if (fstat(fd, &file) == 0 && file.st_size > 0 && !world_recognize(fd))
        warnx("%s: exists and is not a world; name another file", path);
    else if (ftruncate(fd, 0) != 0)
        warn("%s", path);
    else
        return fd;
    close(fd);
    return -1;
}

struct world *scenario_prepare(const char *scenario_path, const char *world_path)
{
    struct place top = parse_file(scenario_path);
    struct place gpus = place_member(&top, "gpus");
    struct world *world = NULL;
    unsigned count;

    if (top.value && check_top(&top) && count_gpus(&gpus, &count) &&
        builds_in_memory(&top, count)) {
        int fd = open_emptied(world_path);
        if (fd >= 0)
            world = build(&top, count, fd);
    }
    json_decref(top.value);
    return world;
}
