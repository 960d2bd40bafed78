#include "services/health/state_file.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/state_folder.h"
#include "base/thread.h"
#include "base/trouble.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#define STATE_NAME "health.json"
#define BACKUP_NAME "health.backup.json"
#define LOCK_NAME "health.lock"

#define WRITE_WAIT_NS (250 * MS)
#define CLOSE_WAIT_NS (3 * SECOND)
#define RETRY_NS SECOND
#define LOCK_POLL_NS (5 * MS)

enum {
    FORMAT_VERSION = 1,
    MAX_FILE_BYTES = 32 * MIB,
};

struct state_file {
    char *folder;
    int lock_fd; /* the thread's, once it runs; -1 until the lock is held */
    pthread_t thread;
    bool started, was_damaged;

    pthread_mutex_t mutex; /* over the rest */
    pthread_cond_t changed;
    char *text; /* the newest, until the thread takes it */
    bool lasting, closing;
    uint64_t given, tried, written;
};

static void report(const struct state_file *file, const char *cause)
{
    char text[TROUBLE_TEXT_SIZE];

    snprintf(text, sizeof(text),
             "incidents, Xids and known GPUs will not survive a restart: %.300s: %s", file->folder,
             cause != NULL ? cause : "");
    if (!trouble_set(TROUBLE_HEALTH_STATE, cause != NULL ? text : NULL))
        return;
    if (cause != NULL)
        log_warn("%s", text);
    else
        log_info("the health state in %s can be written again", file->folder);
}

static void path_of(const struct state_file *file, const char *name, const char *suffix,
                    char path[PATH_MAX])
{
    snprintf(path, PATH_MAX, "%s/%s%s", file->folder, name, suffix);
}

/* Returns 0 or an errno value, as do the next two. */
static int try_lock(struct state_file *file)
{
    return state_folder_lock(file->folder, LOCK_NAME, &file->lock_fd);
}

static int replace(const struct state_file *file, const char *name, const char *text, bool syncs)
{
    return state_folder_replace(file->folder, name, text, strlen(text), syncs);
}

static int write_state(struct state_file *file, const char *text)
{
    int error = try_lock(file);

    if (error == 0 && (error = replace(file, STATE_NAME, text, false)) == ENOENT) {
        close(file->lock_fd); /* the folder has been removed, and the lock with it */
        file->lock_fd = -1;
    }
    report(file, error == 0             ? NULL
                 : error == EWOULDBLOCK ? "another engine is using it"
                                        : strerror(error));
    return error;
}

/* With the mutex held. False once the time is over. */
static bool wait_until(struct state_file *file, int64_t deadline_ns)
{
    return condition_wait_until(&file->changed, &file->mutex, deadline_ns);
}

static void *serve_disk(void *argument)
{
    struct state_file *file = argument;
    bool lasting = false;
    char *text = NULL; /* until it has been written */

    pthread_mutex_lock(&file->mutex);
    for (bool last = false; !last;) {
        int64_t retry_ns = text != NULL ? clock_now_ns() + RETRY_NS : NEVER;
        while (file->text == NULL && !file->closing && wait_until(file, retry_ns))
            continue;
        if (file->text != NULL) {
            free(text);
            text = file->text;
        }
        uint64_t given = file->given;
        lasting |= file->lasting;
        file->text = NULL;
        file->lasting = false;
        last = file->closing;
        pthread_mutex_unlock(&file->mutex);
        bool written = text == NULL || write_state(file, text) == 0;
        if (written && text != NULL && lasting)
            lasting = replace(file, BACKUP_NAME, text, true) != 0;
        if (written || last) {
            free(text);
            text = NULL;
        }
        pthread_mutex_lock(&file->mutex);
        file->tried = given;
        file->written = written ? given : file->written;
        pthread_cond_broadcast(&file->changed);
    }
    pthread_mutex_unlock(&file->mutex);
    return NULL;
}

static void start_thread(struct state_file *file)
{
    file->started = thread_start(&file->thread, serve_disk, file);
    if (!file->started)
        report(file, "no thread can be started to write it");
}

static uint32_t checksum_of(const char *text)
{
    return (uint32_t)crc32_z(0, (const unsigned char *)text, strlen(text));
}

/* The caller frees it. */
static char *file_text(const struct saved_state *state)
{
    struct buffer inner = {0}, text = {0};

    codec_write(&saved_state_schema, state, &inner);
    codec_write(&saved_envelope_schema,
                &(struct saved_envelope){FORMAT_VERSION, checksum_of(inner.data), inner.data},
                &text);
    buffer_add(&text, "\n");
    buffer_free(&inner);
    return text.data;
}

void state_file_write(struct state_file *file, struct saved_state state, bool lasting)
{
    char *text = file_text(&state);
    int64_t deadline_ns = clock_now_ns() + WRITE_WAIT_NS;

    arena_free(&state.arena);
    if (!file->started)
        start_thread(file);
    pthread_mutex_lock(&file->mutex);
    /* A disk that is behind already is not waited for again. */
    bool waits = file->started && file->tried == file->given;
    free(file->text);
    file->text = text;
    file->lasting |= lasting;
    file->given++;
    pthread_cond_broadcast(&file->changed);
    while (waits && file->tried != file->given && wait_until(file, deadline_ns))
        continue;
    pthread_mutex_unlock(&file->mutex);
}

bool state_file_is_written(struct state_file *file)
{
    pthread_mutex_lock(&file->mutex);
    bool written = file->written == file->given;
    pthread_mutex_unlock(&file->mutex);
    return written;
}

enum read_outcome {
    READ_TAKEN,
    READ_ABSENT,
    READ_DAMAGED,
    READ_REFUSED,
};

static enum read_outcome read_one(struct state_file *file, const char *name, state_taker *take,
                                  void *context)
{
    struct buffer text = {0}, problem = {0};
    struct saved_envelope envelope = {0};
    struct saved_state state = {0};
    char path[PATH_MAX];

    path_of(file, name, "", path);
    int error = buffer_read_file(&text, path, MAX_FILE_BYTES);
    bool is_sound = error == 0 &&
                    codec_read(&saved_envelope_schema, text.data, text.length, &state.arena,
                               &envelope, &problem) &&
                    envelope.crc32 == checksum_of(envelope.state);
    enum read_outcome outcome = READ_DAMAGED;

    if (error == ENOENT || error == ENOTDIR) {
        outcome = READ_ABSENT;
    } else if ((error != 0 && error != EFBIG) || envelope.version > FORMAT_VERSION) {
        report(file, error != 0 ? buffer_read_problem(error)
                                : STATE_NAME " was written by a later version of warpgauge");
        outcome = READ_REFUSED;
    } else if (is_sound &&
               codec_read(&saved_state_schema, envelope.state, strlen(envelope.state), &state.arena,
                          &state, &problem) &&
               take(context, &state)) {
        outcome = READ_TAKEN;
    }
    arena_free(&state.arena);
    buffer_free(&problem);
    buffer_free(&text);
    return outcome;
}

bool state_file_read(struct state_file *file, state_taker *take, void *context, bool may_repair)
{
    enum read_outcome outcome = read_one(file, STATE_NAME, take, context);
    char path[PATH_MAX], aside[PATH_MAX];

    if (outcome != READ_DAMAGED)
        return outcome != READ_REFUSED;
    path_of(file, STATE_NAME, "", path);
    path_of(file, STATE_NAME, ".damaged", aside);
    file->was_damaged = true;
    bool is_aside = may_repair && rename(path, aside) == 0;
    bool has_backup = read_one(file, BACKUP_NAME, take, context) == READ_TAKEN;
    log_warn("%s is damaged%s, so %s", path, is_aside ? " and is now " STATE_NAME ".damaged" : "",
             has_backup ? "its older backup is used" : "earlier incidents and GPUs are not known");
    return true;
}

bool state_file_was_damaged(const struct state_file *file)
{
    return file->was_damaged;
}

void state_file_lock(struct state_file *file, int64_t patience_ns)
{
    int64_t deadline_ns = clock_now_ns() + patience_ns;

    while (try_lock(file) == EWOULDBLOCK && clock_now_ns() < deadline_ns)
        clock_sleep_ns(LOCK_POLL_NS);
}

struct state_file *state_file_new(const char *folder)
{
    struct state_file *file = xcalloc(1, sizeof(*file));

    file->folder = xstrdup(folder);
    file->lock_fd = -1;
    pthread_mutex_init(&file->mutex, NULL);
    condition_init(&file->changed);
    return file;
}

void state_file_free(struct state_file *file)
{
    pthread_mutex_lock(&file->mutex);
    file->closing = true;
    pthread_cond_broadcast(&file->changed);
    pthread_mutex_unlock(&file->mutex);
    if (file->started && !thread_join_within(file->thread, CLOSE_WAIT_NS)) {
        log_warn("the disk has not taken the last changes to the health state");
        return;
    }
    if (file->lock_fd >= 0)
        close(file->lock_fd);
    free(file->text);
    free(file->folder);
    free(file);
}
