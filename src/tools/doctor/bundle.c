#include "tools/doctor/bundle.h"

#include "codec/documents.h"
#include "model/documents/bundle.h"

#include <errno.h>
#include <fcntl.h>
#include <gnu/libc-version.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

enum {
    MAX_LINES = 200,
    LOG_TAIL_BYTES = 4 << 20,
    READ_BYTES = 8192, /* /dev/kmsg refuses a read too small for its next record */
};

/* Appends the file's last LOG_TAIL_BYTES, without waiting for more. */
static bool read_tail(const char *path, struct buffer *out)
{
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    char chunk[READ_BYTES];
    struct stat status;

    if (fd < 0)
        return false;
    /* Reading a pipe would take its lines from the engine. */
    bool readable = fstat(fd, &status) == 0 && !S_ISFIFO(status.st_mode);
    if (readable && status.st_size > LOG_TAIL_BYTES)
        lseek(fd, -LOG_TAIL_BYTES, SEEK_END);
    while (readable && out->length < LOG_TAIL_BYTES) {
        ssize_t got = read(fd, chunk, sizeof(chunk));
        if (got > 0)
            buffer_append(out, chunk, (size_t)got);
        else if (got == 0 || errno != EPIPE)
            break;
    }
    close(fd);
    return readable;
}

/* The last lines that contain `mark`. */
static struct doc_excerpt excerpt_of(struct arena *arena, const char *path, const char *mark)
{
    struct buffer text = {0};
    struct doc_excerpt excerpt = {.readable = read_tail(path, &text)};
    text_array *lines = &excerpt.lines;

    for (char *rest = text.data, *line; (line = strsep(&rest, "\n")) != NULL;) {
        for (char *tab = line; (tab = strchr(tab, '\t')) != NULL;)
            *tab = ' ';
        if (line[0] != '\0' && strstr(line, mark) != NULL)
            *ARRAY_ADD(arena, lines) = arena_text(arena, line);
    }
    if (lines->count > MAX_LINES)
        *lines = (text_array){lines->items + lines->count - MAX_LINES, MAX_LINES, 0};
    buffer_free(&text);
    return excerpt;
}

/* The engine has dropped its own, so the workers' are the ones that count. */
static doc_capability_list capabilities_of(struct arena *arena, const struct doc_status *status)
{
    doc_capability_list list = {0};

    *ARRAY_ADD(arena, &list) =
        (struct doc_capabilities){"doctor", excerpt_of(arena, "/proc/self/status", "CapEff:")};
    FOR_EACH(worker, status->workers) {
        const char *path = arena_printf(arena, "/proc/%lld/status", (long long)worker->pid.value);
        *ARRAY_ADD(arena, &list) =
            (struct doc_capabilities){worker->kind, excerpt_of(arena, path, "CapEff:")};
    }
    return list;
}

static struct doc_excerpt kernel_log_of(struct arena *arena, const struct doc_status *status)
{
    if (status->driver.kernel_log[0] != '\0')
        return excerpt_of(arena, status->driver.kernel_log, "NVRM");
    return status->simulated ? (struct doc_excerpt){0} : excerpt_of(arena, "/dev/kmsg", "NVRM");
}

static void print_bundle(FILE *file, const struct doc_status *status)
{
    struct utsname system = {0};
    struct arena arena = {0};

    uname(&system);
    const struct doc_bundle bundle = {
        .version = BUNDLE_FORMAT,
        .warpgauge = WARPGAUGE_VERSION,
        .glibc = gnu_get_libc_version(),
        .kernel = {system.release, system.version, system.machine},
        .uid = geteuid(),
        .capabilities = capabilities_of(&arena, status),
        .driver_version = excerpt_of(&arena, "/proc/driver/nvidia/version", ""),
        .driver_params = excerpt_of(&arena, "/proc/driver/nvidia/params", ""),
        .kernel_log = kernel_log_of(&arena, status),
        .status = status};
    codec_print(&bundle_schema, &bundle, file);
    arena_free(&arena);
}

/* Closes the file. */
static int write_to(FILE *file, const struct doc_status *status)
{
    if (file == NULL)
        return errno;
    print_bundle(file, status);
    int failure = ferror(file) ? errno : 0;
    return fclose(file) != 0 ? errno : failure;
}

int doctor_write_bundle(const char *path, const struct doc_status *status)
{
    struct buffer draft = {0};
    struct stat existing;

    /* Such as /dev/stdout, which must not be replaced. */
    if (lstat(path, &existing) == 0 && !S_ISREG(existing.st_mode))
        return write_to(fopen(path, "we"), status);

    buffer_printf(&draft, "%s.XXXXXX", path);
    int fd = mkostemp(draft.data, O_CLOEXEC);
    int failure = fd < 0 ? errno : write_to(fdopen(fd, "w"), status);
    if (failure == 0 && rename(draft.data, path) != 0)
        failure = errno;
    if (failure != 0 && fd >= 0)
        unlink(draft.data);
    buffer_free(&draft);
    return failure;
}
