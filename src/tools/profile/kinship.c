#include "tools/profile/kinship.h"

#include "base/buffer.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define PARENT_LINE "\nPPid:"

enum {
    MOST_GENERATIONS = 256,
    STATUS_BYTES = 65536
};

/* -1 if it cannot be read. */
static int64_t parent_of(int64_t pid)
{
    struct buffer status = {0};
    char path[64];

    snprintf(path, sizeof(path), "/proc/%" PRId64 "/status", pid);
    const char *line = buffer_read_file(&status, path, STATUS_BYTES) == 0 && status.data != NULL
                           ? strstr(status.data, PARENT_LINE)
                           : NULL;
    int64_t parent = line != NULL ? strtoll(line + strlen(PARENT_LINE), NULL, 10) : -1;
    buffer_free(&status);
    return parent;
}

enum kinship process_kinship(int64_t pid, int64_t ancestor)
{
    for (int i = 0; i < MOST_GENERATIONS && pid > 0 && pid != ancestor; i++)
        pid = parent_of(pid);
    return pid == ancestor ? KIN_DESCENDANT : pid == 0 ? KIN_STRANGER : KIN_UNKNOWN;
}
