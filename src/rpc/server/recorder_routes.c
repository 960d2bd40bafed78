/* /api/v1/history and /api/v1/incidents. */
#include "base/text.h"
#include "codec/recorder.h"
#include "codec/stored.h"
#include "http/server.h"
#include "rpc/server/recorder.h"
#include "services/incidents/incidents.h"

#include <event2/http.h>
#include <event2/keyvalq_struct.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#define PRICE 4 /* so these routes get a quarter of the time */
#define MAX_SAVED_NS (2 * SECOND)

static void read_whole(const struct evkeyval *pair, int64_t most, int64_t *out,
                       struct buffer *error)
{
    if (!parse_integer(pair->value, 1, most, out))
        buffer_printf(error, "\"%s\" must be a whole number from 1 to %" PRId64, pair->key, most);
}

static void read_time(const struct evkeyval *pair, struct optional_real *out, struct buffer *error)
{
    char *end;

    *out = real_if(true, strtod(pair->value, &end));
    if (end == pair->value || *end != '\0' || !isfinite(out->value))
        buffer_printf(error, "\"%s\" must be a number of seconds since 1970", pair->key);
}

static void read_pair(struct evkeyval *pair, struct arena *arena, struct history_query *query,
                      struct buffer *error)
{
    bool is_gpus = strcmp(pair->key, "gpus") == 0;

    if (strcmp(pair->key, "last") == 0) {
        read_whole(pair, INT32_MAX, &query->last, error);
    } else if (strcmp(pair->key, "points") == 0) {
        read_whole(pair, HISTORY_MOST_POINTS, &query->points, error);
    } else if (strcmp(pair->key, "step") == 0) {
        read_whole(pair, HISTORY_DAY_SECONDS, &query->step, error);
    } else if (strcmp(pair->key, "from") == 0) {
        read_time(pair, &query->from, error);
    } else if (strcmp(pair->key, "to") == 0) {
        read_time(pair, &query->to, error);
    } else if (is_gpus || strcmp(pair->key, "columns") == 0) {
        for (char *rest = pair->value, *word; (word = strsep(&rest, ",")) != NULL;) {
            if (is_gpus)
                *ARRAY_ADD(arena, &query->gpus) = scalar_text(arena_text(arena, word));
            else
                *ARRAY_ADD(arena, &query->columns) = arena_text(arena, word);
        }
    } else {
        buffer_add(error, "the keys are last, from, to, points, step, gpus and columns, and not ");
        text_append_quoted(error, pair->key);
    }
}

bool recorder_read_query(const char *text, struct arena *arena, struct history_query *query,
                         const char **id, struct buffer *error)
{
    struct evkeyvalq pairs;
    struct evkeyval *pair;

    if (evhttp_parse_query_str(text, &pairs) != 0)
        buffer_add(error, "a query is KEY=VALUE, with & between two");
    for (pair = TAILQ_FIRST(&pairs); pair != NULL && error->length == 0;
         pair = TAILQ_NEXT(pair, next)) {
        if (id == NULL)
            read_pair(pair, arena, query, error);
        else if (strcmp(pair->key, "id") == 0)
            *id = arena_text(arena, pair->value);
        else
            buffer_add(error, "the only key is id");
    }
    evhttp_clear_headers(&pairs);
    return error->length == 0;
}

static void hide_names(doc_process_stays *stays)
{
    FOR_EACH(stay, *stays)
        stay->name = "";
}

/* The story's arrays are the recorder's own, so they are copied first. */
static void hide_story_names(struct arena *arena, struct doc_story *story)
{
    const struct doc_story whole = *story;

    memset(&story->processes, 0, sizeof(story->processes));
    memset(&story->events, 0, sizeof(story->events));
    FOR_EACH(stay, whole.processes)
        *ARRAY_ADD(arena, &story->processes) = *stay;
    hide_names(&story->processes);
    FOR_EACH(event, whole.events) {
        *ARRAY_ADD(arena, &story->events) = *event;
        story->events.items[story->events.count - 1].process = "";
    }
}

/* Each of the next three returns the status. */
static int answer_history(const struct recorder_viewer *viewer, const struct history_query *query,
                          struct arena *arena, struct buffer *out)
{
    struct doc_history *history =
        history_answer(arena, viewer->control->history, query, viewer->gpus, out);

    if (history == NULL)
        return HTTP_BADREQUEST;
    history->process_names = viewer->shows_names;
    for (size_t i = 0; !viewer->shows_names && i < history->series.count; i++)
        hide_names(&history->series.items[i].processes);
    stored_write(&history_schema, history, out);
    return HTTP_OK;
}

static bool is_shown(const struct recorder_viewer *viewer, const struct doc_story *story)
{
    return !story->gpu.known || selector_shows_gpu(viewer->gpus, (unsigned)story->gpu.value);
}

static int answer_list(const struct recorder_viewer *viewer, struct arena *arena,
                       struct buffer *out)
{
    struct doc_incidents list =
        stories_describe(arena, incidents_stories(viewer->control->incidents));
    size_t kept = 0;

    FOR_EACH(story, list.incidents) {
        if (!viewer->shows_names)
            hide_story_names(arena, story);
        if (is_shown(viewer, story))
            list.incidents.items[kept++] = *story;
    }
    list.incidents.count = kept;
    stored_write(&incident_list_schema, &list, out);
    return HTTP_OK;
}

static int answer_incident(const struct recorder_viewer *viewer, const char *id,
                           struct arena *arena, struct buffer *out)
{
    const struct story *story = incidents_find(viewer->control->incidents, id);
    size_t kept = 0;

    if (story == NULL || !is_shown(viewer, &story->doc)) {
        buffer_add(out, NO_INCIDENT);
        return HTTP_NOTFOUND;
    }
    struct doc_incidents one = story_describe(arena, story);
    struct doc_history *history = one.incident->readings.history;
    if (!viewer->shows_names)
        hide_story_names(arena, one.incident);
    if (history != NULL) {
        FOR_EACH(series, history->series) {
            if (selector_shows_gpu(viewer->gpus, series->gpu))
                history->series.items[kept++] = *series;
        }
        history->series.count = kept;
        history->process_names = viewer->shows_names;
    }
    stored_write(&one_incident_schema, &one, out);
    return HTTP_OK;
}

void recorder_answer(const struct recorder_viewer *viewer, enum publisher_part part,
                     const char *text, struct http_response *response)
{
    int64_t begun_ns = clock_now_ns(), *paid_ns = &viewer->control->recorder_paid_ns;
    struct history_query query = {0};
    struct arena arena = {0};
    struct buffer out = {0};
    const char *id = NULL;

    if (viewer->control->history == NULL) {
        response->status = HTTP_NOTFOUND;
        buffer_add(&out, NO_RECORDER);
    } else if (begun_ns < *paid_ns) {
        response->status = 429;
        buffer_add(&out, "too many requests for history and incidents; try again in a second");
    } else {
        if (!recorder_read_query(text, &arena, &query, part == PART_INCIDENTS ? &id : NULL, &out))
            response->status = HTTP_BADREQUEST;
        else if (part == PART_HISTORY)
            response->status = answer_history(viewer, &query, &arena, &out);
        else
            response->status = id != NULL ? answer_incident(viewer, id, &arena, &out)
                                          : answer_list(viewer, &arena, &out);
        int64_t now_ns = clock_now_ns();
        *paid_ns = min_i64(max_i64(*paid_ns, begun_ns - MAX_SAVED_NS) + PRICE * (now_ns - begun_ns),
                           now_ns + SECOND);
    }
    buffer_add(&out, "\n");
    response->body = http_body_new(&out);
    arena_free(&arena);
}
