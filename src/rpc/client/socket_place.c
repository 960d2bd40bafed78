#include "rpc/client/socket_place.h"

#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

void socket_user_directory(char directory[SOCKET_PATH_SIZE])
{
    const char *runtime = secure_getenv("XDG_RUNTIME_DIR");
    struct stat status;

    /* Under sudo the variable can still name the first user's folder. */
    if (runtime != NULL && runtime[0] == '/' &&
        strlen(runtime) + sizeof("/warpgauge/" SOCKET_FILE) <= SOCKET_PATH_SIZE &&
        stat(runtime, &status) == 0 && status.st_uid == geteuid())
        snprintf(directory, SOCKET_PATH_SIZE, "%s/warpgauge", runtime);
    else
        snprintf(directory, SOCKET_PATH_SIZE, "/tmp/warpgauge-%u", geteuid());
}

void socket_directory_of(const char *path, char directory[SOCKET_PATH_SIZE])
{
    char copy[SOCKET_PATH_SIZE];

    TEXT_COPY(copy, path);
    text_copy(directory, SOCKET_PATH_SIZE, dirname(copy));
}
