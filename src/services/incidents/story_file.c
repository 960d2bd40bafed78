/*
 * An incident's file is two lines of JSON, each a gzip member of its own: the story, and the
 * readings. So a list needs only the first, and the first can change without the second.
 */
#include "codec/recorder.h"
#include "codec/stored.h"
#include "services/incidents/stories.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#define ZLIB_CONST
#include <zlib.h>

enum {
    GZIP_WINDOW = 16 + 13, /* a small one takes less memory, and packs numbers as well */
    ANY_GZIP_WINDOW = 16 + 15,
    MAX_LINE_BYTES = 2 * MIB,
    CHUNK_BYTES = 8192,
};

static void pack(const struct schema *schema, const void *value, struct buffer *out)
{
    struct buffer text = {0};
    unsigned char chunk[CHUNK_BYTES];
    z_stream stream = {0};

    stored_write(schema, value, &text);
    buffer_add(&text, "\n");
    int result = deflateInit2(&stream, 3, Z_DEFLATED, GZIP_WINDOW, 6, Z_DEFAULT_STRATEGY);
    stream.next_in = (const unsigned char *)text.data;
    stream.avail_in = (unsigned)text.length;
    while (result == Z_OK) {
        stream.next_out = chunk;
        stream.avail_out = sizeof(chunk);
        result = deflate(&stream, Z_FINISH);
        buffer_append(out, chunk, sizeof(chunk) - stream.avail_out);
    }
    deflateEnd(&stream);
    buffer_free(&text);
}

/* Returns the length of the first member, or 0 if it is damaged. */
static size_t unpack(const char *bytes, size_t length, struct buffer *text)
{
    unsigned char chunk[CHUNK_BYTES];
    z_stream stream = {.next_in = (const unsigned char *)bytes, .avail_in = (unsigned)length};
    int result = inflateInit2(&stream, ANY_GZIP_WINDOW);

    while (result == Z_OK && text->length <= MAX_LINE_BYTES) {
        stream.next_out = chunk;
        stream.avail_out = sizeof(chunk);
        result = inflate(&stream, Z_NO_FLUSH);
        buffer_append(text, chunk, sizeof(chunk) - stream.avail_out);
    }
    inflateEnd(&stream);
    return result == Z_STREAM_END ? length - stream.avail_in : 0;
}

void story_pack_readings(const struct doc_story_readings *readings, struct buffer *out)
{
    pack(&story_readings_schema, readings, out);
}

/* Whoever draws them takes their lengths on trust. */
static bool is_consistent(const struct doc_story_readings *readings)
{
    const struct doc_history *history = readings->history;

    if (history == NULL || history->step != 1 ||
        readings->power_samples.time.count != readings->power_samples.watts.count)
        return false;
    FOR_EACH(series, history->series) {
        FOR_EACH(column, series->columns) {
            if (column->mean.count != (size_t)history->count)
                return false;
        }
    }
    return true;
}

bool story_unpack_readings(const struct story *story, struct arena *arena,
                           struct doc_story_readings *out)
{
    struct buffer text = {0};

    *out = (struct doc_story_readings){0};
    bool is_sound = unpack(story->readings.data, story->readings.length, &text) > 0 &&
                    stored_read(&story_readings_schema, text.data, arena, out) &&
                    is_consistent(out);
    buffer_free(&text);
    return is_sound;
}

void story_write(const struct story *story, struct buffer *out)
{
    struct doc_story doc = story->doc;

    pack(&saved_story_schema, &(struct doc_incidents){.version = INCIDENT_FORMAT, .incident = &doc},
         out);
    if (story->readings.length > 0)
        buffer_append(out, story->readings.data, story->readings.length);
}

/* It becomes a file's name, and part of a URL. */
static bool is_id(const char *id)
{
    size_t length = strspn(id, "abcdefghijklmnopqrstuvwxyz0123456789-");

    return length > 0 && length < 64 && id[length] == '\0';
}

struct story *story_read(const char *bytes, size_t length, bool *is_later)
{
    struct story *story = xcalloc(1, sizeof(*story));
    struct doc_incidents saved = {0};
    struct buffer text = {0};
    size_t taken = unpack(bytes, length, &text);
    bool fits = taken > 0 && stored_read(&saved_story_schema, text.data, &story->arena, &saved);

    buffer_free(&text);
    *is_later = saved.version > INCIDENT_FORMAT;
    if (!fits || saved.version != INCIDENT_FORMAT || !is_id(saved.incident->id) ||
        !(saved.incident->time >= 0 && saved.incident->time < 1e10 &&
          saved.incident->last_time >= 0 && saved.incident->last_time < 1e10)) {
        story_free(story);
        return NULL;
    }
    story->doc = *saved.incident;
    story->doc.recording = false; /* whoever was at it has gone */
    buffer_append(&story->readings, bytes + taken, length - taken);
    return story;
}

static bool ends_with(const char *text, const char *end)
{
    return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

static void insert_in_order(struct stories *stories, struct story *story)
{
    struct story *older;

    TAILQ_FOREACH(older, stories, siblings) {
        if (older->doc.sequence < story->doc.sequence) {
            TAILQ_INSERT_BEFORE(older, story, siblings);
            return;
        }
    }
    TAILQ_INSERT_TAIL(stories, story, siblings);
}

/* Somebody's copy may be out of date, so the file that has the story's own name wins. */
static void take_story(struct stories *stories, struct story *story, const char *name)
{
    struct story *twin = stories_find(stories, story->doc.id);
    size_t length = strlen(story->doc.id);

    if (twin != NULL &&
        (strncmp(name, story->doc.id, length) != 0 || strcmp(name + length, STORY_SUFFIX) != 0)) {
        story_free(story);
        return;
    }
    if (twin != NULL) {
        TAILQ_REMOVE(stories, twin, siblings);
        story_free(twin);
    }
    insert_in_order(stories, story);
}

static void load_file(struct stories *stories, const char *folder, const char *name,
                      bool may_repair, struct buffer *problems)
{
    char path[PATH_MAX], aside[PATH_MAX];
    struct buffer bytes = {0};
    bool is_later = false;

    snprintf(path, sizeof(path), "%s/%s", folder, name);
    snprintf(aside, sizeof(aside), "%s/damaged", folder);
    int error = buffer_read_file(&bytes, path, STORY_MAX_FILE_BYTES);
    struct story *story = error == 0 ? story_read(bytes.data, bytes.length, &is_later) : NULL;
    buffer_free(&bytes);
    if (story != NULL)
        take_story(stories, story, name);
    else if (error != 0 && error != EFBIG)
        buffer_printf(problems, "%s: %s\n", path, buffer_read_problem(error));
    else if (is_later)
        buffer_printf(problems, "%s was written by a later version of warpgauge\n", path);
    else
        buffer_printf(problems, "%s is damaged%s\n", path,
                      may_repair && rename(path, aside) == 0 ? ", and is now named damaged" : "");
}

int stories_load(struct stories *stories, const char *folder, bool may_repair,
                 struct buffer *problems)
{
    DIR *entries = opendir(folder);

    if (entries == NULL)
        return errno;
    for (const struct dirent *entry; (entry = readdir(entries)) != NULL;) {
        if (ends_with(entry->d_name, STORY_SUFFIX))
            load_file(stories, folder, entry->d_name, may_repair, problems);
        else if (may_repair && ends_with(entry->d_name, STORY_SUFFIX ".new"))
            unlinkat(dirfd(entries), entry->d_name, 0);
    }
    closedir(entries);
    return 0;
}
