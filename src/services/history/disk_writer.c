#include "services/history/disk_writer.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/state_folder.h"
#include "base/thread.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/queue.h>
#include <unistd.h>

#define CLOSE_WAIT_NS (3 * SECOND)
#define LONGEST_RETRY_NS (30 * SECOND)

struct disk_job {
    enum disk_action action;
    char name[NAME_MAX];
    struct buffer bytes;
    TAILQ_ENTRY(disk_job) queue;
};

struct disk_writer {
    char *folder;
    const char *lock_name, *loss;
    enum trouble trouble;
    int lock_fd; /* the thread's */
    pthread_t thread;
    bool started;

    pthread_mutex_t mutex; /* over the rest */
    pthread_cond_t changed;
    TAILQ_HEAD(, disk_job) jobs;
    bool is_writing, closing;
};

static void report(const struct disk_writer *writer, const char *cause)
{
    char text[TROUBLE_TEXT_SIZE];

    snprintf(text, sizeof(text), "%s: %.300s: %s", writer->loss, writer->folder,
             cause != NULL ? cause : "");
    if (!trouble_set(writer->trouble, cause != NULL ? text : NULL))
        return;
    if (cause != NULL)
        log_warn("%s", text);
    else
        log_info("%s can be written again", writer->folder);
}

static void sync_path(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

    if (fd >= 0) {
        fsync(fd);
        close(fd);
    }
}

/* A new file shows before a slow disk has it. An old one gives way only to what the disk has. */
static int carry_out(const struct disk_writer *writer, const struct disk_job *job)
{
    char path[PATH_MAX];

    snprintf(path, sizeof(path), "%s/%s", writer->folder, job->name);
    if (job->action == DISK_REMOVE) {
        unlink(path);
        return 0;
    }
    if (job->action == DISK_APPEND)
        return state_folder_append(writer->folder, job->name, job->bytes.data, job->bytes.length);
    bool exists = access(path, F_OK) == 0;
    int error =
        state_folder_replace(writer->folder, job->name, job->bytes.data, job->bytes.length, exists);
    if (error == 0 && !exists && job->action == DISK_REPLACE_LASTING) {
        sync_path(path);
        sync_path(writer->folder);
    }
    return error;
}

static bool attempt(struct disk_writer *writer, const struct disk_job *job)
{
    int error = state_folder_lock(writer->folder, writer->lock_name, &writer->lock_fd);

    if (error == 0 && (error = carry_out(writer, job)) == ENOENT) {
        close(writer->lock_fd); /* the folder may have been removed, and the lock with it */
        writer->lock_fd = -1;
    }
    report(writer, error == 0             ? NULL
                   : error == EWOULDBLOCK ? "another engine is using it"
                                          : strerror(error));
    return error == 0;
}

static struct disk_job *waiting_for(const struct disk_writer *writer, const char *name)
{
    struct disk_job *job;

    TAILQ_FOREACH(job, &writer->jobs, queue) {
        if (strcmp(job->name, name) == 0)
            break;
    }
    return job;
}

static void job_free(struct disk_job *job)
{
    buffer_free(&job->bytes);
    free(job);
}

static void *serve_disk(void *argument)
{
    struct disk_writer *writer = argument;
    unsigned failures = 0;

    pthread_mutex_lock(&writer->mutex);
    while (!writer->closing || !TAILQ_EMPTY(&writer->jobs)) {
        struct disk_job *job = TAILQ_FIRST(&writer->jobs);
        if (job == NULL) {
            pthread_cond_wait(&writer->changed, &writer->mutex);
            continue;
        }
        bool is_last_try = writer->closing;
        TAILQ_REMOVE(&writer->jobs, job, queue);
        writer->is_writing = true;
        pthread_mutex_unlock(&writer->mutex);
        failures = attempt(writer, job) ? 0 : failures + 1;
        pthread_mutex_lock(&writer->mutex);
        writer->is_writing = false;
        if (failures > 0 && waiting_for(writer, job->name) == NULL)
            TAILQ_INSERT_HEAD(&writer->jobs, job, queue);
        else
            job_free(job);
        if (failures > 0 && is_last_try)
            break;
        if (failures > 0 && !writer->closing)
            condition_wait_until(&writer->changed, &writer->mutex,
                                 clock_now_ns() + min_i64(failures * SECOND, LONGEST_RETRY_NS));
    }
    pthread_mutex_unlock(&writer->mutex);
    return NULL;
}

void disk_writer_add(struct disk_writer *writer, enum disk_action action, const char *name,
                     struct buffer *bytes)
{
    if (!writer->started && !(writer->started = thread_start(&writer->thread, serve_disk, writer)))
        report(writer, "no thread can be started to write it");
    pthread_mutex_lock(&writer->mutex);
    struct disk_job *job = waiting_for(writer, name);
    if (job == NULL) {
        job = xcalloc(1, sizeof(*job));
        TEXT_COPY(job->name, name);
        TAILQ_INSERT_TAIL(&writer->jobs, job, queue);
    }
    buffer_free(&job->bytes);
    job->action = action;
    job->bytes = *bytes;
    *bytes = (struct buffer){0};
    pthread_cond_signal(&writer->changed);
    pthread_mutex_unlock(&writer->mutex);
}

bool disk_writer_is_idle(struct disk_writer *writer)
{
    pthread_mutex_lock(&writer->mutex);
    bool is_idle = !writer->is_writing && TAILQ_EMPTY(&writer->jobs);
    pthread_mutex_unlock(&writer->mutex);
    return is_idle;
}

struct disk_writer *disk_writer_new(const char *folder, const char *lock_name, enum trouble trouble,
                                    const char *loss)
{
    struct disk_writer *writer = xcalloc(1, sizeof(*writer));

    *writer = (struct disk_writer){.folder = xstrdup(folder),
                                   .lock_name = lock_name,
                                   .loss = loss,
                                   .trouble = trouble,
                                   .lock_fd = -1};
    pthread_mutex_init(&writer->mutex, NULL);
    condition_init(&writer->changed);
    TAILQ_INIT(&writer->jobs);
    return writer;
}

void disk_writer_free(struct disk_writer *writer)
{
    if (writer == NULL)
        return;
    pthread_mutex_lock(&writer->mutex);
    writer->closing = true;
    pthread_cond_signal(&writer->changed);
    pthread_mutex_unlock(&writer->mutex);
    if (writer->started && !thread_join_within(writer->thread, CLOSE_WAIT_NS)) {
        log_warn("%s: the disk has not taken the last changes", writer->loss);
        return;
    }
    for (struct disk_job *job = TAILQ_FIRST(&writer->jobs), *next; job != NULL; job = next) {
        next = TAILQ_NEXT(job, queue);
        job_free(job);
    }
    if (writer->lock_fd >= 0)
        close(writer->lock_fd);
    free(writer->folder);
    free(writer);
}
