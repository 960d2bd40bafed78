#include "services/workloads/job_folder.h"

#include "base/text.h"
#include "base/text_map.h"
#include "services/workloads/device_id.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define BYTE_ORDER_MARK "\ufeff"

/* The folder is read in the event loop, so these bound the time as well as the memory. */
enum {
    MAX_ENTRIES = 16384,
    MAX_FILES = 1024,
    MAX_FILE_KIB = 64,
    MAX_FOLDER_KIB = 2048,
    MAX_FILE_JOBS = 1024,
    MAX_JOBS = 4096,
    MAX_JOB_BYTES = 256,
};

struct scan {
    struct claim_set *claims;
    struct buffer *problems;
    const char *path, *name;
    struct job_limits limits;
    int folder;
    size_t bytes_read;
};

static void complain(struct scan *scan, const char *problem)
{
    buffer_printf(scan->problems, "job ids in %s/%s are left out: %s\n", scan->path, scan->name,
                  problem);
}

struct limit {
    int64_t most;
    const char *of;
};

static void complain_of_limit(struct scan *scan, struct limit limit)
{
    char problem[64];

    snprintf(problem, sizeof(problem), "the limit is %" PRId64 " %s", limit.most, limit.of);
    complain(scan, problem);
}

static char *trim(char *line)
{
    /* Joined files have a mark on any line. */
    if (strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        line += strlen(BYTE_ORDER_MARK);
    line += strspn(line, " \t");
    for (char *end = line + strlen(line); end > line && strchr(" \t", end[-1]) != NULL;)
        *--end = '\0';
    return line;
}

static bool is_job(const struct scan *scan, const char *line)
{
    return line[0] != '\0' && !(scan->limits.zero_is_no_job && strcmp(line, "0") == 0);
}

static void add_jobs(struct scan *scan, char *text)
{
    size_t before = scan->claims->count;
    struct limit passed = {0};

    for (char *rest, *line = strtok_r(text, "\r\n", &rest); line != NULL;
         line = strtok_r(NULL, "\r\n", &rest)) {
        char *job = trim(line);
        if (!is_job(scan, job))
            continue;
        text_make_printable(job);
        if (scan->limits.id_bytes == 0 && strlen(job) > MAX_JOB_BYTES)
            passed = (struct limit){MAX_JOB_BYTES, "bytes for an id"};
        else if (scan->limits.file_jobs == 0 && scan->claims->count - before == MAX_FILE_JOBS)
            passed = (struct limit){MAX_FILE_JOBS, "ids in a file"};
        else if (scan->claims->count == MAX_JOBS)
            passed = (struct limit){MAX_JOBS, "ids in the folder"};
        else
            claim_set_add(scan->claims, &(struct claim){.device = scan->name, .job = job});
    }
    if (passed.of != NULL)
        complain_of_limit(scan, passed);
}

static bool keeps_to_limits(struct scan *scan, const char *text)
{
    const struct job_limits *limits = &scan->limits;
    char *copy = xstrdup(text);
    struct limit passed = {0};
    struct text_map jobs = {0};

    for (char *rest, *line = strtok_r(copy, "\r\n", &rest); line != NULL;
         line = strtok_r(NULL, "\r\n", &rest)) {
        const char *job = trim(line);
        int64_t length = (int64_t)strlen(job);
        if (limits->file_jobs > 0 && is_job(scan, job))
            text_map_add(&jobs, job);
        if (limits->id_bytes > 0 && length > limits->id_bytes)
            passed = (struct limit){limits->id_bytes, "bytes for an id"};
        if ((int64_t)jobs.count > limits->file_jobs)
            passed = (struct limit){limits->file_jobs, "ids in a file"};
    }
    text_map_free(&jobs);
    free(copy);
    if (passed.of != NULL)
        complain_of_limit(scan, passed);
    return passed.of == NULL;
}

static void read_jobs(struct scan *scan, int fd, size_t size)
{
    char *text = xcalloc(size + 1, 1);
    ssize_t length = read(fd, text, size);

    scan->bytes_read += size;
    if (length < 0)
        complain(scan, strerror(errno));
    else if (strlen(text) != (size_t)length)
        complain(scan, "it has a NUL byte, so it is not UTF-8 text");
    else if (keeps_to_limits(scan, text))
        add_jobs(scan, text);
    free(text);
}

/* A link could publish any file that we can read, and a pipe could stall the loop. */
static void scan_file(struct scan *scan, const char *name)
{
    int fd = openat(scan->folder, name, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_NOCTTY | O_CLOEXEC);
    struct stat file;

    scan->name = name;
    if (fd < 0) {
        if (errno != ENOENT)
            complain(scan, errno == ELOOP ? "it is a symbolic link" : strerror(errno));
        return;
    }
    if (fstat(fd, &file) != 0 || !S_ISREG(file.st_mode))
        complain(scan, "it is not a regular file");
    else if (scan->limits.file_bytes > 0 && file.st_size > scan->limits.file_bytes)
        complain_of_limit(scan, (struct limit){scan->limits.file_bytes, "bytes for a file"});
    else if (scan->limits.file_bytes == 0 && file.st_size > (off_t)MAX_FILE_KIB * 1024)
        complain_of_limit(scan, (struct limit){MAX_FILE_KIB, "KiB for a file"});
    else if (scan->bytes_read + (size_t)file.st_size > (size_t)MAX_FOLDER_KIB * 1024)
        complain_of_limit(scan, (struct limit){MAX_FOLDER_KIB, "KiB for the folder"});
    else
        read_jobs(scan, fd, (size_t)file.st_size);
    close(fd);
}

/* Returns how many names of devices it has put in `names`. */
static size_t list_devices(struct scan *scan, DIR *folder, char **names)
{
    size_t count = 0, entries = 0;
    struct device_id id;

    for (const struct dirent *entry; (entry = readdir(folder)) != NULL;) {
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
            continue;
        if (++entries > MAX_ENTRIES) {
            complain_of_limit(scan, (struct limit){MAX_ENTRIES, "entries in the folder"});
            break;
        }
        if (device_id_parse(entry->d_name, &id))
            names[count++] = xstrdup(entry->d_name);
    }
    return count;
}

static int by_name(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

struct claim_set *job_folder_read(const char *path, struct job_limits limits,
                                  struct buffer *problems)
{
    struct scan scan = {.claims = claim_set_new(),
                        .problems = problems,
                        .path = path,
                        .limits = limits,
                        .name = ""};
    DIR *folder = opendir(path);

    if (folder == NULL) {
        complain(&scan, strerror(errno));
        return scan.claims;
    }
    char **names = xrealloc(NULL, MAX_ENTRIES, sizeof(char *));
    size_t count = list_devices(&scan, folder, names);

    qsort(names, count, sizeof(char *), by_name);
    if (count > MAX_FILES)
        complain_of_limit(&scan, (struct limit){MAX_FILES, "files of devices"});
    scan.folder = dirfd(folder);
    for (size_t i = 0; i < count; i++) {
        if (i < MAX_FILES)
            scan_file(&scan, names[i]);
        free(names[i]);
    }
    free(names);
    closedir(folder);
    return scan.claims;
}
