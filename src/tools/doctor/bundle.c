#include "tools/doctor/bundle.h"

#include "codec/json_text.h"
#include "tools/common/connect.h"
#include "tools/doctor/verdict.h"

#include <errno.h>
#include <fcntl.h>
#include <gnu/libc-version.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

enum {
    BUNDLE_FORMAT = 1,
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

/* The last lines that contain `mark`, or null if the file cannot be read. */
static json_t *lines_of(const char *path, const char *mark)
{
    struct buffer text = {0};

    if (!read_tail(path, &text))
        return json_null();
    json_t *lines = json_array();
    for (char *rest = text.data, *line; (line = strsep(&rest, "\n")) != NULL;) {
        for (char *tab = line; (tab = strchr(tab, '\t')) != NULL;)
            *tab = ' ';
        if (line[0] != '\0' && strstr(line, mark) != NULL)
            json_array_append_new(lines, json_text(line));
        if (json_array_size(lines) > MAX_LINES)
            json_array_remove(lines, 0);
    }
    buffer_free(&text);
    return lines;
}

/* The engine has dropped its own, so the workers' are the ones that count. */
static json_t *capabilities_json(const json_t *status)
{
    const json_t *workers = json_object_get(status, "workers");
    json_t *json = json_pack("{so}", "doctor", lines_of("/proc/self/status", "CapEff:"));

    for (size_t i = 0; i < json_array_size(workers); i++) {
        const json_t *worker = json_array_get(workers, i);
        char path[64];
        snprintf(path, sizeof(path), "/proc/%lld/status",
                 json_integer_value(json_object_get(worker, "pid")));
        json_object_set_new(json, member_text(worker, "kind"), lines_of(path, "CapEff:"));
    }
    return json;
}

static json_t *kernel_log_json(const json_t *status)
{
    const char *followed = member_text(json_object_get(status, "driver"), "kernel_log");

    if (followed[0] != '\0')
        return lines_of(followed, "NVRM");
    if (json_is_true(json_object_get(status, "simulated")))
        return json_null();
    return lines_of("/dev/kmsg", "NVRM");
}

static json_t *bundle_json(json_t *status)
{
    struct utsname system = {0};

    uname(&system);
    return json_pack("{si ss ss s{so so so} sI so so so so sO}", "version", BUNDLE_FORMAT,
                     "warpgauge", WARPGAUGE_VERSION, "glibc", gnu_get_libc_version(), "kernel",
                     "release", json_text(system.release), "version", json_text(system.version),
                     "machine", json_text(system.machine), "uid", (json_int_t)geteuid(),
                     "capabilities", capabilities_json(status), "driver_version",
                     lines_of("/proc/driver/nvidia/version", ""), "driver_params",
                     lines_of("/proc/driver/nvidia/params", ""), "kernel_log",
                     kernel_log_json(status), "status", status);
}

/* Closes the file. */
static int write_to(FILE *file, json_t *status)
{
    if (file == NULL)
        return errno;
    json_t *bundle = bundle_json(status);
    print_json(bundle, file);
    json_decref(bundle);
    int failure = ferror(file) ? errno : 0;
    return fclose(file) != 0 ? errno : failure;
}

int doctor_write_bundle(const char *path, json_t *status)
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
