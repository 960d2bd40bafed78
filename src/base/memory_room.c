#include "base/memory_room.h"

#include "base/buffer.h"

#include <stdlib.h>
#include <string.h>

/* The page cache gives way, so only anonymous and shared memory count as used. */
static const struct hierarchy {
    const char *controller; /* as /proc/self/cgroup names it */
    const char *mount, *limit_file, *anonymous_label, *shared_label;
} hierarchies[] = {
    {"", "sys/fs/cgroup", "memory.max", "anon ", "shmem "},
    {"memory", "sys/fs/cgroup/memory", "memory.limit_in_bytes", "total_rss ", "total_shmem "},
};

/* Empty if it cannot be read. The caller frees it. */
static char *read_text(const char *folder, const char *file)
{
    struct buffer path = {0}, text = {0};

    buffer_printf(&path, "%s/%s", folder, file);
    if (buffer_read_file(&text, path.data, MIB) != 0)
        buffer_clear(&text);
    buffer_free(&path);
    return text.data;
}

/* The number on the line that starts with `label`; `otherwise` if there is none, or a word. */
static size_t read_number(const char *folder, const char *file, const char *label, size_t otherwise)
{
    char *text = read_text(folder, file);
    size_t number = otherwise;

    for (char *rest = text, *line, *end; (line = strsep(&rest, "\n")) != NULL;) {
        if (strncmp(line, label, strlen(label)) != 0)
            continue;
        size_t found = strtoull(line + strlen(label), &end, 10);
        if (end != line + strlen(label))
            number = found;
    }
    free(text);
    return number;
}

static void lower(size_t *bound, size_t bytes)
{
    if (bytes < *bound)
        *bound = bytes;
}

static void apply_group(struct memory_room *room, const struct hierarchy *hierarchy,
                        const char *folder)
{
    size_t limit = read_number(folder, hierarchy->limit_file, "", SIZE_MAX);

    if (limit == SIZE_MAX)
        return;
    size_t used = read_number(folder, "memory.stat", hierarchy->anonymous_label, 0) +
                  read_number(folder, "memory.stat", hierarchy->shared_label, 0);
    lower(&room->limit_bytes, limit);
    lower(&room->available_bytes, limit > used ? limit - used : 0);
}

/* A container may have its own group as the mount, and so none of the folders on the way to it. */
static void apply_ancestry(struct memory_room *room, const struct hierarchy *hierarchy,
                           const char *root, const char *group)
{
    struct buffer folder = {0};

    buffer_printf(&folder, "%s/%s", root, hierarchy->mount);
    size_t mount_length = folder.length;
    buffer_add(&folder, strcmp(group, "/") != 0 ? group : "");
    for (; strlen(folder.data) >= mount_length; *strrchr(folder.data, '/') = '\0')
        apply_group(room, hierarchy, folder.data);
    buffer_free(&folder);
}

/* Cuts up `groups`, whose lines are ID:CONTROLLER,...:PATH. The top group if it has none. */
static const char *find_group(char *groups, const char *controller)
{
    for (char *line; (line = strsep(&groups, "\n")) != NULL;) {
        strsep(&line, ":");
        char *names = strsep(&line, ":");
        for (const char *name; line != NULL && (name = strsep(&names, ",")) != NULL;) {
            if (strcmp(name, controller) == 0)
                return line;
        }
    }
    return "/";
}

struct memory_room memory_room_read(const char *root)
{
    size_t kib = read_number(root, "proc/meminfo", "MemAvailable:", SIZE_MAX);
    struct memory_room room = {SIZE_MAX, kib <= SIZE_MAX / 1024 ? kib * 1024 : SIZE_MAX};

    for (size_t i = 0; i < ARRAY_LEN(hierarchies); i++) {
        char *groups = read_text(root, "proc/self/cgroup");
        apply_ancestry(&room, &hierarchies[i], root, find_group(groups, hierarchies[i].controller));
        free(groups);
    }
    return room;
}
