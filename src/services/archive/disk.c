#include "services/archive/disk.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/state_folder.h"
#include "base/text.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

enum {
    MAX_NAMES_BYTES = 160
};

void disk_init(struct disk *disk, const char *folder, const struct record_kind *const *kinds)
{
    struct buffer path = {0};

    *disk = (struct disk){.kinds = kinds};
    if (folder == NULL)
        return;
    /* SQLite could take a relative name for a URI. */
    buffer_printf(&path, "%s%s/" DATABASE_FILE, folder[0] == '/' ? "" : "./", folder);
    disk->path = path.data;
    disk->folder = xstrdup(folder);
    disk->has_damaged_copy = true; /* until it has been looked for */
}

void disk_clear(struct disk *disk)
{
    database_close(disk->db);
    text_map_free(&disk->unwritten);
    buffer_free(&disk->lost);
    free(disk->folder);
    free(disk->path);
}

/* With no file, what was deleted was only ever in memory. */
static void forget_deletions(struct text_map *changes)
{
    FOR_EACH_ENTRY(change, *changes) {
        if (change->value == NULL)
            text_map_remove(changes, change->key);
    }
}

/* What is written to a deleted file is lost, so all of it goes to a new one. */
static void leave_moved_file(struct disk *disk)
{
    struct text_map all = database_read_all(disk->db, disk->kinds);

    log_warn("%s has been removed or replaced, and is written again", disk->path);
    text_map_take_all(&all, &disk->unwritten);
    disk->unwritten = all;
    database_close(disk->db);
    disk->db = NULL;
}

static void note_lost(struct disk *disk, const struct text_map *names)
{
    FOR_EACH_ENTRY(lost, *names) {
        const char *name = lost->key;
        log_warn("the record %s in %s is damaged, and has been set aside", name, disk->path);
        if (disk->lost.length < MAX_NAMES_BYTES)
            buffer_printf(&disk->lost, "%s%s", disk->lost.length > 0 ? ", " : ", and lost ", name);
    }
}

static struct record_set open_file(struct disk *disk, struct buffer *error)
{
    struct opening opening = {0};
    bool exists = access(disk->path, F_OK) == 0 || errno != ENOENT;
    struct record_set records = {0};

    disk->unread = disk->taken = false;
    if (!exists && disk->unwritten.count == 0)
        return records;
    if (!exists && !state_folder_make(disk->folder)) {
        buffer_add(error, strerror(errno));
        return records;
    }
    disk->db = database_open(disk->path, disk->kinds, &opening);
    disk->taken = opening.taken;
    disk->has_damaged_copy = true;
    note_lost(disk, &opening.lost);
    if (disk->db == NULL) {
        buffer_add(error, opening.error.data);
    } else if (retry_may_take(&disk->retry)) {
        records = opening.records;
        opening.records = (struct record_set){0};
    } else {
        database_close(disk->db);
        disk->db = NULL;
        buffer_add(error, "another process was using it a moment ago");
    }
    disk->unread = exists && disk->db == NULL;
    opening_clear(&opening);
    return records;
}

/* The copy stands for the damage until an operator has seen it and deleted it. */
static void describe_damage(struct disk *disk, struct buffer *out)
{
    struct buffer copy = {0};

    buffer_printf(&copy, "%s" DAMAGED_SUFFIX, disk->path);
    disk->has_damaged_copy = access(copy.data, F_OK) == 0;
    if (disk->has_damaged_copy)
        buffer_printf(out,
                      "the job file was damaged%s; its sound records are kept. Delete the "
                      "damaged copy, %s, to end this warning",
                      disk->lost.length > 0 ? disk->lost.data : "", copy.data);
    else
        buffer_clear(&disk->lost);
    buffer_free(&copy);
}

static void publish(struct disk *disk, const struct buffer *error)
{
    struct buffer text = {0};

    disk->failure[0] = '\0';
    if (error->length > 0) {
        snprintf(disk->failure, sizeof(disk->failure),
                 "jobs and groups will not survive a restart: %.300s: %s", disk->path, error->data);
        text_make_printable(disk->failure);
        buffer_add(&text, disk->failure);
    } else if (disk->has_damaged_copy) {
        describe_damage(disk, &text);
    }
    if (text.length > 0) {
        text_make_printable(text.data);
        retry_note_failure(&disk->retry, disk->taken, clock_now_ns());
        if (trouble_set(TROUBLE_JOB_RECORDS, text.data))
            log_warn("%s", text.data);
    } else {
        disk->retry = (struct retry){0};
        if (trouble_set(TROUBLE_JOB_RECORDS, NULL))
            log_info("%s is in order again", disk->path);
    }
    buffer_free(&text);
}

struct record_set disk_sync(struct disk *disk)
{
    struct buffer error = {0};
    struct record_set records = {0};

    if (disk->db != NULL && database_has_moved(disk->db))
        leave_moved_file(disk);
    if (disk->db == NULL)
        forget_deletions(&disk->unwritten);
    if (disk->path == NULL)
        return records;
    if (disk->db == NULL)
        records = open_file(disk, &error);
    if (disk->db != NULL && disk->unwritten.count > 0 &&
        database_write(disk->db, &disk->unwritten, &error))
        text_map_free(&disk->unwritten);
    publish(disk, &error);
    buffer_free(&error);
    return records;
}

int64_t disk_retry_ns(const struct disk *disk)
{
    int64_t now_ns = clock_now_ns();

    return disk->retry.since_ns != 0 ? now_ns + retry_delay_ns(&disk->retry, now_ns) : NEVER;
}

char *disk_read(struct disk *disk, const char *name)
{
    const struct text_entry *change = text_map_find(&disk->unwritten, name);

    if (change != NULL)
        return change->value != NULL ? xstrdup(change->value) : NULL;
    return disk->db != NULL ? database_read(disk->db, disk->kinds, name) : NULL;
}
