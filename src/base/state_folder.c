#include "base/state_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *absolute_from_environment(const char *name)
{
    const char *value = secure_getenv(name);

    return value != NULL && value[0] == '/' ? value : NULL;
}

static void add_default_folder(struct buffer *out)
{
    const char *state = absolute_from_environment("XDG_STATE_HOME");
    const char *home = absolute_from_environment("HOME");

    if (geteuid() == 0 || (state == NULL && home == NULL))
        buffer_add(out, "/var/lib/warpgauge");
    else if (state != NULL)
        buffer_printf(out, "%s/warpgauge", state);
    else
        buffer_printf(out, "%s/.local/state/warpgauge", home);
}

void state_folder_find(const char *given, bool simulated, struct buffer *out)
{
    if (given == NULL || given[0] == '\0') {
        if (!simulated)
            add_default_folder(out);
    } else if (strcmp(given, STATE_DIR_NONE) != 0) {
        buffer_add(out, given);
    }
}

void state_folder_act_as_owner(const char *folder)
{
    struct stat found;

    if (folder == NULL || geteuid() != 0 || stat(folder, &found) != 0 || found.st_uid == 0)
        return;
    setfsgid(found.st_gid);
    setfsuid(found.st_uid);
}

bool state_folder_make(const char *folder)
{
    char *path = xstrdup(folder);

    for (char *slash = strchr(path + 1, '/'); slash != NULL; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0755); /* a failure that matters shows in the last one */
        *slash = '/';
    }
    free(path);
    return mkdir(folder, 0755) == 0 || errno == EEXIST;
}

int state_folder_lock(const char *folder, const char *name, int *fd)
{
    char path[PATH_MAX];

    if (*fd >= 0)
        return 0;
    snprintf(path, sizeof(path), "%s/%s", folder, name);
    int opened = state_folder_make(folder)
                     ? open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600)
                     : -1;
    int error = opened < 0 || flock(opened, LOCK_EX | LOCK_NB) != 0 ? errno : 0;
    if (error == 0)
        *fd = opened;
    else if (opened >= 0)
        close(opened);
    return error;
}

static int write_file(const char *path, int flags, const char *bytes, size_t length, bool syncs)
{
    int fd = open(path, O_WRONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | flags, 0600);
    int error = 0;

    if (fd < 0)
        return errno;
    for (size_t done = 0; done < length && error == 0;) {
        ssize_t written = write(fd, bytes + done, length - done);
        if (written >= 0)
            done += (size_t)written;
        else if (errno != EINTR)
            error = errno;
    }
    if (error == 0 && syncs && fsync(fd) != 0)
        error = errno;
    return close(fd) != 0 && error == 0 ? errno : error;
}

int state_folder_replace(const char *folder, const char *name, const char *bytes, size_t length,
                         bool syncs)
{
    char path[PATH_MAX], draft[PATH_MAX];

    snprintf(path, sizeof(path), "%s/%s", folder, name);
    snprintf(draft, sizeof(draft), "%s/%s.new", folder, name);
    unlink(draft);
    int error = write_file(draft, O_CREAT | O_EXCL, bytes, length, syncs);
    if (error == 0 && rename(draft, path) != 0)
        error = errno;
    if (error != 0)
        unlink(draft);
    return error;
}

int state_folder_append(const char *folder, const char *name, const char *bytes, size_t length)
{
    char path[PATH_MAX];

    snprintf(path, sizeof(path), "%s/%s", folder, name);
    return write_file(path, O_APPEND, bytes, length, false);
}
