#include "services/incidents/stories.h"

#include <string.h>

void story_free(struct story *story)
{
    arena_free(&story->arena);
    buffer_free(&story->readings);
    free(story);
}

void stories_clear(struct stories *stories)
{
    for (struct story *story = TAILQ_FIRST(stories), *next; story != NULL; story = next) {
        next = TAILQ_NEXT(story, siblings);
        story_free(story);
    }
    TAILQ_INIT(stories);
}

struct story *stories_find(const struct stories *stories, const char *id)
{
    struct story *story;

    TAILQ_FOREACH(story, stories, siblings) {
        if (strcmp(story->doc.id, id) == 0)
            break;
    }
    return story;
}

static const size_t room[INCIDENT_GRADES] = {32, 32, 128};

/* Gives the one of that grade that is the first to go, and counts them all. */
static struct story *first_to_go(const struct stories *stories, enum incident_grade grade,
                                 size_t *count)
{
    struct story *story, *oldest_ended = NULL, *oldest_open = NULL;

    *count = 0;
    TAILQ_FOREACH(story, stories, siblings) {
        if (story->doc.grade != grade)
            continue;
        if (story->doc.open && (oldest_open == NULL || story->began_ns <= oldest_open->began_ns))
            oldest_open = story;
        if ((*count)++ > 0 && !story->doc.open)
            oldest_ended = story;
    }
    return oldest_ended != NULL ? oldest_ended : oldest_open;
}

struct story *stories_surplus(const struct stories *stories, enum incident_grade grade)
{
    size_t count;
    struct story *story = first_to_go(stories, grade, &count);

    return count > room[grade] ? story : NULL;
}

bool stories_have_room(const struct stories *stories, enum incident_grade grade, int64_t began_ns)
{
    size_t count;
    const struct story *story = first_to_go(stories, grade, &count);

    return count < room[grade] || !story->doc.open || story->began_ns < began_ns;
}

struct doc_incidents stories_describe(struct arena *arena, const struct stories *stories)
{
    struct doc_incidents list = {.version = INCIDENT_FORMAT};
    const struct story *story;

    TAILQ_FOREACH(story, stories, siblings)
        *ARRAY_ADD(arena, &list.incidents) = story->doc;
    return list;
}

struct doc_incidents story_describe(struct arena *arena, const struct story *story)
{
    struct doc_story *doc = arena_alloc(arena, 1, sizeof(*doc));

    *doc = story->doc;
    if (!story_unpack_readings(story, arena, &doc->readings))
        doc->readings = (struct doc_story_readings){0};
    doc->summary = story_summarise(arena, doc);
    return (struct doc_incidents){.version = INCIDENT_FORMAT, .incident = doc};
}
