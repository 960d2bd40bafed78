/*
 * The incidents that are kept. A story is all that the recorder has of one: what happened, who was
 * on the GPU, and the readings around it. Each has a file of its own.
 */
#pragma once

#include "base/buffer.h"
#include "base/clock.h"
#include "model/documents/incident.h"

#include <sys/queue.h>

#define INCIDENTS_FOLDER "incidents"
#define STORY_SUFFIX ".json.gz"

enum {
    STORY_BEFORE_SECONDS = 300,
    STORY_AFTER_SECONDS = 120,
    STORY_MAX_FILE_BYTES = 256 * 1024,
};

struct story {
    struct doc_story doc;   /* without its history and its summary */
    struct arena arena;     /* for the document */
    struct buffer readings; /* packed, as in the file */
    TAILQ_ENTRY(story) siblings;

    /* The engine's. Times are monotonic. */
    int64_t began_ns, stirred_ns; /* its gravest cause, and its latest */
    int64_t saved_ns, save_at_ns, readings_at_ns, power_asked_ns;
    bool was_seen; /* its GPU, in the latest look at all of them */
};

TAILQ_HEAD(stories, story); /* the newest first */

void story_free(struct story *story);
void stories_clear(struct stories *stories);
struct story *stories_find(const struct stories *stories, const char *id); /* or NULL */

/* Each grade has room of its own. Gives the one that must go if this grade has too many, or NULL.
 */
struct story *stories_surplus(const struct stories *stories, enum incident_grade grade);

/*
 * False if the grade is full of open stories that are no older. Health offers an open incident
 * again and again, so one that had to go must not come back and push out the next.
 */
bool stories_have_room(const struct stories *stories, enum incident_grade grade, int64_t began_ns);

/* The document refers to the stories, so use it before they change. */
struct doc_incidents stories_describe(struct arena *arena, const struct stories *stories);
struct doc_incidents story_describe(struct arena *arena, const struct story *story);

/* story_file.c */
void story_pack_readings(const struct doc_story_readings *readings, struct buffer *out);
bool story_unpack_readings(const struct story *story, struct arena *arena,
                           struct doc_story_readings *out);
void story_write(const struct story *story, struct buffer *out);

/* NULL if it is damaged, or with *is_later set if a later version wrote it. */
struct story *story_read(const char *bytes, size_t length, bool *is_later);

/*
 * Reads the folder of incidents, and appends a line for each file that it cannot use. With
 * `may_repair` a damaged one is set aside. Returns 0, or why the folder cannot be read.
 */
int stories_load(struct stories *stories, const char *folder, bool may_repair,
                 struct buffer *problems);

/* summary.c: sentences on what the readings show. They name no cause. */
text_array story_summarise(struct arena *arena, const struct doc_story *story);

/* NULL if the series has no value in it. */
const struct doc_history_column *series_column(const struct doc_series *series, const char *key);
