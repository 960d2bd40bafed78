#include "services/archive/archive.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/thread.h"
#include "codec/stored.h"
#include "services/archive/disk.h"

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
    struct text_map staged; /* these maps are by "KIND/KEY", and hold texts */
    pthread_t thread;
    bool started;
    int news_fd;
    struct disk disk; /* the thread's, once it runs */

    pthread_mutex_t lock; /* over the rest */
    pthread_cond_t changed;
    struct text_map queued, wanted, fetched;
    struct record_set loaded; /* of a file that has just been opened */
    uint64_t commits, reached, look_mark;
    int64_t retry_ns;
    bool closing, closed;
    bool unread, taken;
    char failure[TROUBLE_TEXT_SIZE];
};

/* With the lock. False once the deadline has passed. */
static bool wait_until(struct archive *archive, int64_t deadline_ns)
{
    if (deadline_ns == NEVER)
        return pthread_cond_wait(&archive->changed, &archive->lock) == 0;
    return condition_wait_until(&archive->changed, &archive->lock, deadline_ns);
}

static void wait_for_work(struct archive *archive)
{
    while (archive->reached == archive->commits && archive->wanted.count == 0 &&
           !archive->closing && wait_until(archive, archive->retry_ns))
        continue;
}

/* With the lock. Takes over the records. */
static void share_outcome(struct archive *archive, struct record_set loaded)
{
    archive->unread = archive->disk.unread;
    archive->taken = archive->disk.taken && !archive->disk.retry.has_rival;
    archive->retry_ns = disk_retry_ns(&archive->disk);
    TEXT_COPY(archive->failure, archive->disk.failure);
    if (loaded.list.count == 0) {
        record_set_clear(&loaded);
        return;
    }
    record_set_clear(&archive->loaded);
    archive->loaded = loaded;
    eventfd_write(archive->news_fd, 1);
}

static void deliver(struct archive *archive, struct text_map *answers)
{
    if (archive->fetched.count > MAX_UNCLAIMED)
        text_map_free(&archive->fetched);
    FOR_EACH_ENTRY(answer, *answers) {
        text_map_remove(&archive->wanted, answer->key);
        if (text_map_find(&archive->queued, answer->key) != NULL)
            text_map_remove(answers, answer->key);
    }
    text_map_take_all(&archive->fetched, answers);
}

static void *serve_disk(void *argument)
{
    struct archive *archive = argument;

    pthread_mutex_lock(&archive->lock);
    for (bool last = false; !last;) {
        wait_for_work(archive);
        uint64_t commits = archive->commits;
        struct text_map answers = {0};
        text_map_take_all(&answers, &archive->wanted);
        last = archive->closing;
        text_map_take_all(&archive->disk.unwritten, &archive->queued);
        pthread_mutex_unlock(&archive->lock);

        struct record_set loaded = disk_sync(&archive->disk);
        FOR_EACH_ENTRY(answer, answers)
            answer->value = disk_read(&archive->disk, answer->key);

        pthread_mutex_lock(&archive->lock);
        archive->reached = commits;
        share_outcome(archive, loaded);
        deliver(archive, &answers);
    }
    archive->closed = true;
    pthread_cond_broadcast(&archive->changed);
    pthread_mutex_unlock(&archive->lock);
    return NULL;
}

/*
 * If the thread cannot be started, the work waits for the next try. thread_start's small stack is
 * not for this one, which parses records that may be nested as deep as the parser allows.
 */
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

struct archive *archive_open(const char *folder, const struct record_kind *const *kinds)
{
    struct archive *archive = xcalloc(1, sizeof(*archive));

    archive->news_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    pthread_mutex_init(&archive->lock, NULL);
    condition_init(&archive->changed);
    disk_init(&archive->disk, folder, kinds);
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
    text_map_free(&archive->staged);
    text_map_free(&archive->queued);
    text_map_free(&archive->wanted);
    text_map_free(&archive->fetched);
    record_set_clear(&archive->loaded);
    free(archive);
}

int archive_news_fd(const struct archive *archive)
{
    return archive->news_fd;
}

struct record_set archive_take_loaded(struct archive *archive)
{
    eventfd_t ignored;

    pthread_mutex_lock(&archive->lock);
    struct record_set loaded = archive->loaded;
    archive->loaded = (struct record_set){0};
    if (loaded.list.count > 0)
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
        archive->taken || archive->loaded.list.count > 0 || archive->reached < archive->look_mark;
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

void archive_put(struct archive *archive, const struct record_kind *kind, const char *key,
                 const void *body)
{
    struct buffer name = {0}, text = {0};

    buffer_printf(&name, "%s/%s", kind->name, key);
    if (body != NULL)
        stored_write(kind->schema, body, &text);
    /* With no file it stays in memory, so it gets no more room than it needs. */
    text_map_set(&archive->staged, name.data, body != NULL ? xstrdup(text.data) : NULL);
    buffer_free(&name);
    buffer_free(&text);
}

void archive_commit(struct archive *archive)
{
    if (archive->staged.count == 0)
        return;
    pthread_mutex_lock(&archive->lock);
    FOR_EACH_ENTRY(change, archive->staged)
        text_map_remove(&archive->fetched, change->key);
    text_map_take_all(&archive->queued, &archive->staged);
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

bool archive_fetch(struct archive *archive, const struct record_kind *kind, const char *key,
                   struct arena *arena, void **out)
{
    struct buffer name = {0};

    buffer_printf(&name, "%s/%s", kind->name, key);
    pthread_mutex_lock(&archive->lock);
    const struct text_entry *text = text_map_find(&archive->fetched, name.data);
    bool ready = text != NULL;
    *out = ready && text->value != NULL ? record_read(kind, key, text->value, arena) : NULL;
    if (ready) {
        text_map_remove(&archive->fetched, name.data);
    } else {
        text_map_set(&archive->wanted, name.data, NULL);
        wake_thread(archive);
    }
    pthread_mutex_unlock(&archive->lock);
    buffer_free(&name);
    return ready;
}
