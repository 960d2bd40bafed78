#include "services/jobs/archive.h"

#include "base/clock.h"
#include "base/log.h"
#include "services/jobs/disk.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/eventfd.h>
#include <time.h>
#include <unistd.h>

#define CLOSE_WAIT_NS (3 * SECOND)

enum {
    MAX_UNCLAIMED = 64, /* fetched for clients that may have left */
};

struct archive {
    json_t *staged;
    pthread_t thread;
    bool started;
    int news_fd;
    struct disk disk; /* the thread's, once it runs */

    pthread_mutex_t lock; /* over the rest */
    pthread_cond_t changed;
    json_t *queued, *wanted, *fetched;
    json_t *loaded; /* the records of a file that has just been opened; or NULL */
    uint64_t commits, reached, look_mark;
    int64_t retry_ns;
    bool closing, closed;
    bool unread, taken;
    char failure[TROUBLE_TEXT_SIZE];
};

/* With the lock. False once the deadline has passed. */
static bool wait_until(struct archive *archive, int64_t deadline_ns)
{
    const struct timespec deadline = {deadline_ns / SECOND, deadline_ns % SECOND};

    if (deadline_ns == NEVER)
        return pthread_cond_wait(&archive->changed, &archive->lock) == 0;
    return pthread_cond_timedwait(&archive->changed, &archive->lock, &deadline) != ETIMEDOUT;
}

static void wait_for_work(struct archive *archive)
{
    while (archive->reached == archive->commits && json_object_size(archive->wanted) == 0 &&
           !archive->closing && wait_until(archive, archive->retry_ns))
        continue;
}

/* With the lock. Takes over the records. */
static void share_outcome(struct archive *archive, json_t *loaded)
{
    archive->unread = archive->disk.unread;
    archive->taken = archive->disk.taken && !archive->disk.retry.has_rival;
    archive->retry_ns = disk_retry_ns(&archive->disk);
    TEXT_COPY(archive->failure, archive->disk.failure);
    if (json_object_size(loaded) == 0) {
        json_decref(loaded);
        return;
    }
    json_decref(archive->loaded);
    archive->loaded = loaded;
    eventfd_write(archive->news_fd, 1);
}

static void deliver(struct archive *archive, json_t *answers)
{
    const char *name;
    json_t *text;

    if (json_object_size(archive->fetched) > MAX_UNCLAIMED)
        json_object_clear(archive->fetched);
    json_object_foreach(answers, name, text) {
        if (json_object_get(archive->queued, name) == NULL)
            json_object_set(archive->fetched, name, text);
        json_object_del(archive->wanted, name);
    }
    json_decref(answers);
}

static void *serve_disk(void *argument)
{
    struct archive *archive = argument;

    pthread_mutex_lock(&archive->lock);
    for (bool last = false; !last;) {
        wait_for_work(archive);
        uint64_t commits = archive->commits;
        json_t *answers = json_copy(archive->wanted);
        last = archive->closing;
        json_object_update(archive->disk.unwritten, archive->queued);
        json_object_clear(archive->queued);
        pthread_mutex_unlock(&archive->lock);

        json_t *loaded = disk_sync(&archive->disk), *text;
        const char *name;
        json_object_foreach(answers, name, text)
            json_object_set_new(answers, name, disk_read(&archive->disk, name));

        pthread_mutex_lock(&archive->lock);
        archive->reached = commits;
        share_outcome(archive, loaded);
        deliver(archive, answers);
    }
    archive->closed = true;
    pthread_cond_broadcast(&archive->changed);
    pthread_mutex_unlock(&archive->lock);
    return NULL;
}

/* If the thread cannot be started, the work waits for the next try. */
static void wake_thread(struct archive *archive)
{
    sigset_t all, before;

    pthread_cond_broadcast(&archive->changed);
    if (archive->started)
        return;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    archive->started = pthread_create(&archive->thread, NULL, serve_disk, archive) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

struct archive *archive_open(const char *folder)
{
    struct archive *archive = xcalloc(1, sizeof(*archive));
    pthread_condattr_t monotonic;

    archive->staged = json_object();
    archive->queued = json_object();
    archive->wanted = json_object();
    archive->fetched = json_object();
    archive->news_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    pthread_mutex_init(&archive->lock, NULL);
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&archive->changed, &monotonic);
    pthread_condattr_destroy(&monotonic);
    disk_init(&archive->disk, folder);
    share_outcome(archive, disk_sync(&archive->disk));
    if (archive->retry_ns != NEVER)
        wake_thread(archive);
    return archive;
}

void archive_close(struct archive *archive)
{
    int64_t deadline_ns = clock_now_ns() + CLOSE_WAIT_NS;

    pthread_mutex_lock(&archive->lock);
    archive->closing = true;
    pthread_cond_broadcast(&archive->changed);
    while (archive->started && !archive->closed && wait_until(archive, deadline_ns))
        continue;
    bool is_stuck = archive->started && !archive->closed;
    pthread_mutex_unlock(&archive->lock);
    if (is_stuck) {
        log_warn("the disk has not taken the last changes to jobs and groups");
        return;
    }
    if (archive->started)
        pthread_join(archive->thread, NULL);
    disk_clear(&archive->disk);
    close(archive->news_fd);
    json_decref(archive->staged);
    json_decref(archive->queued);
    json_decref(archive->wanted);
    json_decref(archive->fetched);
    json_decref(archive->loaded);
    free(archive);
}

int archive_news_fd(const struct archive *archive)
{
    return archive->news_fd;
}

json_t *archive_take_loaded(struct archive *archive)
{
    eventfd_t ignored;

    pthread_mutex_lock(&archive->lock);
    json_t *loaded = archive->loaded;
    archive->loaded = NULL;
    if (loaded != NULL)
        eventfd_read(archive->news_fd, &ignored);
    pthread_mutex_unlock(&archive->lock);
    return loaded;
}

void archive_look_again(struct archive *archive)
{
    pthread_mutex_lock(&archive->lock);
    archive->look_mark = ++archive->commits;
    wake_thread(archive);
    pthread_mutex_unlock(&archive->lock);
}

bool archive_is_awaited(struct archive *archive)
{
    pthread_mutex_lock(&archive->lock);
    bool awaited =
        archive->taken || archive->loaded != NULL || archive->reached < archive->look_mark;
    pthread_mutex_unlock(&archive->lock);
    return awaited;
}

bool archive_is_unread(struct archive *archive)
{
    pthread_mutex_lock(&archive->lock);
    bool unread = archive->unread;
    pthread_mutex_unlock(&archive->lock);
    return unread;
}

void archive_put(struct archive *archive, const char *kind, const char *key, const json_t *body)
{
    struct buffer name = {0};
    char *text = json_dumps(body, JSON_COMPACT | JSON_REAL_PRECISION(15));

    buffer_printf(&name, "%s/%s", kind, key);
    json_object_set_new(archive->staged, name.data, body != NULL ? json_string(text) : json_null());
    buffer_free(&name);
    free(text);
}

void archive_commit(struct archive *archive)
{
    const char *name;
    json_t *text;

    if (json_object_size(archive->staged) == 0)
        return;
    pthread_mutex_lock(&archive->lock);
    json_object_foreach(archive->staged, name, text) {
        json_object_set(archive->queued, name, text);
        json_object_del(archive->fetched, name);
    }
    json_object_clear(archive->staged);
    archive->commits++;
    wake_thread(archive);
    pthread_mutex_unlock(&archive->lock);
}

uint64_t archive_mark(struct archive *archive)
{
    return archive->commits; /* only this thread changes it */
}

bool archive_has_reached(struct archive *archive, uint64_t mark, struct buffer *trouble)
{
    pthread_mutex_lock(&archive->lock);
    bool reached = archive->reached >= mark;
    if (reached)
        buffer_add(trouble, archive->failure);
    pthread_mutex_unlock(&archive->lock);
    return reached;
}

bool archive_fetch(struct archive *archive, const char *kind, const char *key, json_t **out)
{
    struct buffer name = {0};

    buffer_printf(&name, "%s/%s", kind, key);
    pthread_mutex_lock(&archive->lock);
    const json_t *text = json_object_get(archive->fetched, name.data);
    bool ready = text != NULL;
    *out = json_is_string(text) ? json_loads(json_string_value(text), 0, NULL) : NULL;
    if (ready) {
        json_object_del(archive->fetched, name.data);
    } else {
        json_object_set_new(archive->wanted, name.data, json_null());
        wake_thread(archive);
    }
    pthread_mutex_unlock(&archive->lock);
    buffer_free(&name);
    return ready;
}
