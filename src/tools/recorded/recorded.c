#include "tools/recorded/recorded.h"

#include "base/state_folder.h"
#include "base/text.h"
#include "rpc/server/recorder.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static bool fail(const struct recorded *recorded, const char *path, const char *text)
{
    struct buffer line = {0};

    buffer_printf(&line, "%s%s%s", path != NULL ? path : "", path != NULL ? ": " : "", text);
    text_make_printable(line.data);
    fprintf(stderr, "%s: %s\n", recorded->program, line.data);
    buffer_free(&line);
    return false;
}

static bool use_folder(struct recorded *recorded)
{
    state_folder_find(recorded->state_dir != NULL ? recorded->state_dir
                                                  : getenv("WARPGAUGE_STATE_DIR"),
                      false, &recorded->folder);
    if (recorded->folder.length == 0)
        return fail(recorded, NULL, "no engine is running, and there is no state folder");
    const char *folder = recorded->folder.data;
    struct stat found;
    int error = stat(folder, &found) != 0   ? errno
                : !S_ISDIR(found.st_mode)   ? ENOTDIR
                : access(folder, X_OK) != 0 ? errno
                                            : 0;
    /* Each user has a usual folder, and an empty one must not pass for a node with no faults. */
    if (recorded->state_dir == NULL)
        fail(recorded, folder,
             "reading this folder, as no engine is running; --state-dir names another, such as "
             "the service's /var/lib/warpgauge");
    return error == 0 || fail(recorded, folder, strerror(error));
}

/* An engine on a socket of its own has a state folder of its own, which we must not guess. */
static bool open_source(struct recorded *recorded)
{
    bool names_socket = recorded->socket != NULL && strcmp(recorded->socket, SOCKET_NONE) != 0;

    recorded->is_open = true;
    recorded->link = (struct engine_link){.program = recorded->program, .client.fd = -1};
    TAILQ_INIT(&recorded->stories);
    enum client_outcome outcome = recorded->state_dir != NULL && !names_socket
                                      ? CLIENT_NO_ENGINE
                                      : client_connect(&recorded->link.client, recorded->socket);
    if (outcome == CLIENT_NO_ENGINE && (!names_socket || recorded->state_dir != NULL))
        return use_folder(recorded);
    return outcome == CLIENT_CONNECTED || link_report_failure(&recorded->link);
}

/*
 * The file of a node that is down keeps its last seconds and its last day, however long ago they
 * were. So a query that names a time looks back from the file's end.
 */
static bool load_past(struct recorded *recorded, const struct history_query *query)
{
    /* An engine may number its seconds up to one ahead of the clock's. */
    int64_t now = clock_wall_ns() / SECOND + 1, end = 0;
    size_t file_bytes;
    char text[128];
    int error = past_load(&recorded->past, recorded->folder.data, now, &file_bytes);

    if (error == EILSEQ) {
        fail(recorded, recorded->folder.data,
             HISTORY_FILE " is damaged in part, or reaches into the future, so it has a gap there");
    } else if (error != 0 && error != ENOENT) {
        snprintf(text, sizeof(text), HISTORY_FILE ": %s", buffer_read_problem(error));
        return fail(recorded, recorded->folder.data, text);
    }
    for (size_t i = 0; i < recorded->past.count; i++)
        end = max_i64(end, recorded->past.series[i]->newest);
    if (end > 0 && end < now - HISTORY_FULL_SECONDS / 2) {
        snprintf(text, sizeof(text), "its history ends at %s; --to can name that time",
                 time_text((double)end + 1, TIME_WITH_ZONE).text);
        fail(recorded, recorded->folder.data, text);
    }
    recorded->now = end > 0 && (query->from.known || query->to.known) ? end : now;
    recorded->has_read_past = true;
    return true;
}

static bool read_history(struct recorded *recorded, const struct history_query *query,
                         struct rpc_reply *reply)
{
    struct buffer problem = {0};

    if (!recorded->has_read_past && !load_past(recorded, query))
        return false;
    reply->history =
        past_answer(&reply->arena, &recorded->past, query, NULL, recorded->now, 0, &problem);
    if (reply->history == NULL)
        fail(recorded, NULL, problem.data);
    buffer_free(&problem);
    return reply->history != NULL;
}

static bool read_incidents(struct recorded *recorded, const struct rpc_request *request,
                           struct rpc_reply *reply)
{
    struct buffer folder = {0}, problems = {0};

    buffer_printf(&folder, "%s/" INCIDENTS_FOLDER, recorded->folder.data);
    int error = stories_load(&recorded->stories, folder.data, false, &problems);
    if (error == ENOENT) /* it may be that folder itself, or hold files that were copied from it */
        error = stories_load(&recorded->stories, recorded->folder.data, false, &problems);
    bool is_read = error == 0 || fail(recorded, folder.data, strerror(error));
    for (char *rest = problems.data, *line; (line = strsep(&rest, "\n")) != NULL && *line != '\0';)
        fail(recorded, NULL, line);
    /* A list that lacks what it may not read must not pass for a list of none. */
    is_read &= problems.length == 0 || !TAILQ_EMPTY(&recorded->stories);
    buffer_free(&folder);
    buffer_free(&problems);
    if (!is_read)
        return false;
    if (request->command == RPC_INCIDENTS) {
        reply->incidents = stories_describe(&reply->arena, &recorded->stories);
        return true;
    }
    const struct story *story = stories_find(&recorded->stories, request->incident.id);
    if (story == NULL)
        return fail(recorded, NULL, NO_INCIDENT);
    reply->incidents = story_describe(&reply->arena, story);
    return true;
}

bool recorded_ask(struct recorded *recorded, const struct rpc_request *request,
                  struct rpc_reply *reply)
{
    *reply = (struct rpc_reply){0};
    if (!recorded->is_open && !open_source(recorded))
        return false;
    if (recorded->folder.length == 0)
        return link_call(&recorded->link, request, reply);
    return request->command == RPC_HISTORY ? read_history(recorded, &request->history, reply)
                                           : read_incidents(recorded, request, reply);
}

void recorded_close(struct recorded *recorded)
{
    if (!recorded->is_open)
        return;
    link_close(&recorded->link);
    buffer_free(&recorded->folder);
    past_clear(&recorded->past);
    stories_clear(&recorded->stories);
}

struct time_text time_text(double time, enum time_style style)
{
    time_t seconds = (time_t)fmin(fmax(floor(time), 0), 1e11);
    struct time_text out = {""};
    struct tm parts;

    localtime_r(&seconds, &parts);
    strftime(out.text, sizeof(out.text),
             style == TIME_ALONE     ? "%T"
             : style == TIME_AND_DAY ? "%m-%d %T"
                                     : "%F %T %Z",
             &parts);
    return out;
}
