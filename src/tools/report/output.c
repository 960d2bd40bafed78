#include "tools/report/output.h"

#include "base/buffer.h"
#include "tools/capture/capture.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    SQLITE_APPLICATION_ID_OFFSET = 68
};

static enum status failed(struct reason *why)
{
    return reason_set(why, STATUS_ERROR, "cannot write it: %s", strerror(errno));
}

static enum status check_replaceable(const char *path, struct reason *why)
{
    int fd = open(path, O_RDWR | O_CLOEXEC);
    uint32_t id = 0;

    if (fd < 0)
        return failed(why);
    ssize_t got = pread(fd, &id, sizeof(id), SQLITE_APPLICATION_ID_OFFSET);
    close(fd);
    if (got == sizeof(id) && be32toh(id) == CAPTURE_APPLICATION_ID)
        return reason_set(why, STATUS_ERROR, "it is a capture, which a report never overwrites");
    return STATUS_OK;
}

static mode_t new_file_mode(void)
{
    mode_t mask = umask(0);

    umask(mask);
    return DEFFILEMODE & ~mask;
}

static enum status open_temporary(struct output *output, mode_t mode, struct reason *why)
{
    snprintf(output->temporary, sizeof(output->temporary), "%s.XXXXXX", output->target);

    int fd = mkostemp(output->temporary, O_CLOEXEC);
    if (fd < 0)
        return failed(why);
    fchmod(fd, mode); /* some file systems have no modes */
    output->stream = fdopen(fd, "w");
    if (output->stream != NULL)
        return STATUS_OK;
    failed(why);
    close(fd);
    unlink(output->temporary);
    return why->status;
}

static void resolve(const char *path, struct buffer *out)
{
    const char *name = basename(path);
    char folder[PATH_MAX], real[PATH_MAX];

    snprintf(folder, sizeof(folder), "%.*s.", (int)(name - path), path);
    if (strcmp(path, OUTPUT_STANDARD) == 0 || realpath(folder, real) == NULL)
        buffer_add(out, path);
    else if (realpath(path, folder) != NULL)
        buffer_add(out, folder);
    else
        buffer_printf(out, "%s/%s", real, name);
}

bool output_is_same(const char *first, const char *second)
{
    struct buffer a = {0}, b = {0};

    resolve(first, &a);
    resolve(second, &b);
    bool is_same = strcmp(a.data, b.data) == 0;
    buffer_free(&a);
    buffer_free(&b);
    return is_same;
}

enum status output_open(struct output *output, const char *path, struct reason *why)
{
    struct stat existing;

    *output = (struct output){.stream = stdout};
    if (strcmp(path, OUTPUT_STANDARD) == 0)
        return STATUS_OK;
    if (stat(path, &existing) != 0) {
        TEXT_COPY(output->target, path);
        return errno == ENOENT ? open_temporary(output, new_file_mode(), why) : failed(why);
    }
    if (!S_ISREG(existing.st_mode)) {
        output->stream = fopen(path, "we");
        return output->stream != NULL ? STATUS_OK : failed(why);
    }
    if (check_replaceable(path, why) != STATUS_OK)
        return why->status;
    if (realpath(path, output->target) == NULL)
        return failed(why);
    return open_temporary(output, existing.st_mode & ACCESSPERMS, why);
}

enum status output_finish(struct output *output, struct reason *why)
{
    bool replaces = output->temporary[0] != '\0';
    bool written = !ferror(output->stream);

    if (fclose(output->stream) == 0 && written &&
        (!replaces || rename(output->temporary, output->target) == 0))
        return STATUS_OK;
    failed(why);
    if (replaces)
        unlink(output->temporary);
    return why->status;
}
