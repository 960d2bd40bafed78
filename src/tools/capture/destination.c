#include "tools/capture/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Its name is short, since the target's may be as long as a name can be. */
static int create_draft(struct destination *destination, mode_t mode)
{
    int folder_length = (int)(basename(destination->target) - destination->target);

    snprintf(destination->path, sizeof(destination->path), "%.*s.wgc-XXXXXX", folder_length,
             destination->target);
    int fd = mkostemp(destination->path, O_CLOEXEC);
    if (fd >= 0)
        fchmod(fd, mode | S_IRUSR | S_IWUSR); /* some file systems have no modes */
    return fd;
}

enum status destination_create(struct destination *out, const char *target, bool replace,
                               mode_t mode, struct reason *why)
{
    struct stat old;
    bool has_old = replace && lstat(target, &old) == 0;

    if (has_old && !S_ISREG(old.st_mode))
        return reason_set(why, STATUS_ERROR, "it exists and is not a regular file");
    TEXT_COPY(out->target, target);
    TEXT_COPY(out->path, target);
    int fd = has_old ? create_draft(out, old.st_mode & mode)
                     : open(target, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (fd < 0)
        return reason_set(why, STATUS_ERROR, "cannot create the capture: %s", strerror(errno));
    close(fd);
    return STATUS_OK;
}

bool destination_is_draft(const struct destination *destination)
{
    return strcmp(destination->path, destination->target) != 0;
}

enum status destination_replace_old(struct destination *destination, struct reason *why)
{
    int fd = open(destination->path, O_RDONLY | O_CLOEXEC);
    bool replaced =
        fd >= 0 && fsync(fd) == 0 && rename(destination->path, destination->target) == 0;
    int error = errno;

    if (fd >= 0)
        close(fd);
    if (!replaced)
        return reason_set(why, STATUS_ERROR, "cannot replace the old file: %s", strerror(error));
    TEXT_COPY(destination->path, destination->target);
    return STATUS_OK;
}
