/* What the kernel says of memory: the files below, in that order, separated by '|'. */
#include "base/memory_room.h"
#include "surroundings.h"

#include <sys/stat.h>

static const char *const folders[] = {
    "proc",
    "proc/self",
    "sys",
    "sys/fs",
    "sys/fs/cgroup",
    "sys/fs/cgroup/a",
    "sys/fs/cgroup/memory",
};

static const char *const files[] = {
    "proc/self/cgroup",
    "proc/meminfo",
    "sys/fs/cgroup/a/memory.max",
    "sys/fs/cgroup/a/memory.stat",
    "sys/fs/cgroup/memory/memory.limit_in_bytes",
    "sys/fs/cgroup/memory/memory.stat",
};

static const char *in_scratch(const char *name)
{
    static char path[128];

    snprintf(path, sizeof(path), "%s/%s", scratch_folder(), name);
    return path;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = text_of(data, size), *rest = text;
    size_t written = 0;

    for (size_t i = 0; i < ARRAY_LEN(folders); i++)
        REQUIRE(mkdir(in_scratch(folders[i]), 0700) == 0);
    for (const char *part; written < ARRAY_LEN(files) && (part = strsep(&rest, "|")) != NULL;)
        write_file(in_scratch(files[written++]), part, strlen(part));
    struct memory_room room = memory_room_read(scratch_folder());
    for (size_t i = 0; i < written; i++)
        REQUIRE(unlink(in_scratch(files[i])) == 0);
    for (size_t i = ARRAY_LEN(folders); i-- > 0;)
        REQUIRE(rmdir(in_scratch(folders[i])) == 0);
    REQUIRE(room.available_bytes <= room.limit_bytes);
    REQUIRE(written > 2 || room.limit_bytes == SIZE_MAX);
    free(text);
    return 0;
}
