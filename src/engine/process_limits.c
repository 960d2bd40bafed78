#include "engine/process_limits.h"

#include "base/buffer.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static size_t tighten(size_t limit, const char *path)
{
    struct buffer text = {0};

    if (buffer_read_file(&text, path, 64) == 0) {
        size_t bytes = strtoull(text.data, NULL, 10); /* "max" gives 0 */
        if (bytes > 0 && bytes < limit)
            limit = bytes;
    }
    buffer_free(&text);
    return limit;
}

size_t memory_limit_bytes(void)
{
    struct buffer groups = {0};
    size_t limit = tighten(SIZE_MAX, "/sys/fs/cgroup/memory/memory.limit_in_bytes");
    char *group = NULL;

    if (buffer_read_file(&groups, "/proc/self/cgroup", 65536) == 0)
        group = strstr(groups.data, "0::/");
    if (group != NULL) {
        group += strlen("0::");
        for (char *end = group + strcspn(group, "\n"); end != NULL; end = strrchr(group, '/')) {
            char path[PATH_MAX];
            *end = '\0';
            snprintf(path, sizeof(path), "/sys/fs/cgroup%s/memory.max", group);
            limit = tighten(limit, path);
        }
    }
    buffer_free(&groups);
    return limit;
}
