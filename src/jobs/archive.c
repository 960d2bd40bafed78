#include "jobs/archive.h"

#include "base/log.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    CLOSE_WAIT_SECONDS = 3,
    RETRY_SECONDS = 10,
    MAX_UNCLAIMED = 64, /* fetched for clients that may have left */
    TROUBLE_SIZE = 512,
};

struct archive {
    json_t *staged;
    pthread_t thread;
    bool started;

    /* The thread's, once it runs. */
    char *path; /* NULL once the records are in memory */
    struct sqlite3 *db;
    json_t *unwritten;

    pthread_mutex_t lock; /* over the rest */
    pthread_cond_t work;
    json_t *queued, *wanted, *fetched;
    uint64_t commits, reached;
    bool closing;
    char trouble[TROUBLE_SIZE];
};

static void set_trouble(struct archive *archive, const char *cause)
{
    char text[TROUBLE_SIZE] = "";

    if (cause != NULL)
        snprintf(text, sizeof(text), "jobs and groups will not survive a restart: %.300s: %s",
                 archive->path, cause);
    pthread_mutex_lock(&archive->lock);
    bool news = strcmp(text, archive->trouble) != 0;
    TEXT_COPY(archive->trouble, text);
    pthread_mutex_unlock(&archive->lock);
    if (news && cause != NULL)
        log_warn("%s", text);
    else if (news)
        log_info("%s can be written again", archive->path);
}

static void give_up_file(struct archive *archive, const char *cause)
{
    set_trouble(archive, cause);
    free(archive->path);
    archive->path = NULL;
}

static void write_changes(struct archive *archive)
{
    struct buffer error = {0};

    if (archive->db == NULL && archive->path != NULL &&
        (archive->db = database_create(archive->path, &error)) == NULL)
        give_up_file(archive, error.data);
    if (archive->db == NULL)
        archive->db = database_in_memory();
    buffer_clear(&error);
    bool written = database_write(archive->db, archive->unwritten, &error);
    if (written)
        json_object_clear(archive->unwritten);
    if (archive->path != NULL)
        set_trouble(archive, written ? NULL : error.data);
    buffer_free(&error);
}

static void read_wanted(struct archive *archive, json_t *wanted)
{
    const char *name;
    json_t *text;

    json_object_foreach(wanted, name, text) {
        text = json_copy(json_object_get(archive->unwritten, name));
        json_object_set_new(wanted, name, text != NULL ? text : database_read(archive->db, name));
    }
}

static void wait_for_work(struct archive *archive)
{
    struct timespec retry = {.tv_sec = time(NULL) + RETRY_SECONDS};

    while (archive->reached == archive->commits && json_object_size(archive->wanted) == 0 &&
           !archive->closing) {
        if (json_object_size(archive->unwritten) == 0)
            pthread_cond_wait(&archive->work, &archive->lock);
        else if (pthread_cond_timedwait(&archive->work, &archive->lock, &retry) == ETIMEDOUT)
            return;
    }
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
        json_object_update(archive->unwritten, archive->queued);
        json_object_clear(archive->queued);
        pthread_mutex_unlock(&archive->lock);

        if (json_object_size(archive->unwritten) > 0)
            write_changes(archive);
        read_wanted(archive, answers);

        pthread_mutex_lock(&archive->lock);
        archive->reached = commits;
        deliver(archive, answers);
    }
    pthread_mutex_unlock(&archive->lock);
    return NULL;
}

/* If the thread cannot be started, the work waits for the next try. */
static void wake_thread(struct archive *archive)
{
    sigset_t all, before;

    pthread_cond_signal(&archive->work);
    if (archive->started)
        return;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    archive->started = pthread_create(&archive->thread, NULL, serve_disk, archive) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

struct archive *archive_open(const char *directory, json_t *records)
{
    struct archive *archive = xcalloc(1, sizeof(*archive));
    struct buffer path = {0}, error = {0};

    archive->staged = json_object();
    archive->unwritten = json_object();
    archive->queued = json_object();
    archive->wanted = json_object();
    archive->fetched = json_object();
    pthread_mutex_init(&archive->lock, NULL);
    pthread_cond_init(&archive->work, NULL);
    if (directory == NULL)
        return archive;
    /* SQLite could take a relative name for a URI. */
    buffer_printf(&path, "%s%s/" DATABASE_FILE, directory[0] == '/' ? "" : "./", directory);
    archive->path = path.data;
    if (access(archive->path, F_OK) == 0 &&
        (archive->db = database_open(archive->path, records, &error)) == NULL)
        give_up_file(archive, error.data);
    buffer_free(&error);
    return archive;
}

void archive_close(struct archive *archive)
{
    struct timespec deadline = {.tv_sec = time(NULL) + CLOSE_WAIT_SECONDS + 1};

    pthread_mutex_lock(&archive->lock);
    archive->closing = true;
    pthread_cond_signal(&archive->work);
    pthread_mutex_unlock(&archive->lock);
    if (archive->started && pthread_timedjoin_np(archive->thread, NULL, &deadline) != 0) {
        log_warn("the disk has not taken the last changes to jobs and groups");
        return;
    }
    database_close(archive->db);
    json_decref(archive->staged);
    json_decref(archive->unwritten);
    json_decref(archive->queued);
    json_decref(archive->wanted);
    json_decref(archive->fetched);
    free(archive->path);
    free(archive);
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
        buffer_add(trouble, archive->trouble);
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
