#include "rpc/server/server.h"

#include "rpc/client/socket_place.h"
#include "rpc/server/connections.h"
#include "rpc/server/entrance.h"
#include "rpc/server/listener.h"
#include "services/jobs/records.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

struct control_server {
    struct control control;
    struct entrance *entrance, *claimed; /* either may be NULL */
};

static void on_client(void *context, int fd)
{
    struct control_server *server = context;

    connections_add(server->control.connections, fd, peer_identify(fd, server->control.group),
                    false);
}

static void on_late_opening(void *context)
{
    const struct control_server *server = context;

    archive_look_again(server->control.records->archive);
}

static bool is_claimed(const struct control_settings *settings)
{
    return settings->claimed != NULL && (settings->claimed->wanted == settings->path ||
                                         listener_is_at(settings->claimed, settings->path));
}

struct control_server *control_server_new(struct event_base *loop, struct engine *engine,
                                          const struct control_settings *settings,
                                          struct buffer *error)
{
    gid_t group = NO_GROUP;

    if (settings->group != NULL && !unix_group_find(settings->group, &group)) {
        buffer_printf(error, "--control-group: there is no group \"%s\"", settings->group);
        if (settings->claimed != NULL)
            listener_close(settings->claimed);
        return NULL;
    }
    /* libevent writes without MSG_NOSIGNAL. */
    signal(SIGPIPE, SIG_IGN);

    struct control_server *server = xcalloc(1, sizeof(*server));
    server->control = (struct control){.loop = loop,
                                       .engine = engine,
                                       .holds = holds_new(loop, engine),
                                       .faults = settings->faults,
                                       .group = group,
                                       .is_host_engine = settings->is_host_engine};
    server->control.connections = connections_new(&server->control);

    const struct entrance_user user = {on_client, on_late_opening, server};
    if (settings->claimed != NULL)
        server->claimed = entrance_adopt(loop, settings->claimed, settings->state_folder, &user);
    if ((settings->path == NULL || strcmp(settings->path, SOCKET_NONE) != 0) &&
        !is_claimed(settings))
        server->entrance = entrance_new(loop, settings->path, settings->state_folder, &user);
    return server;
}

void control_server_free(struct control_server *server)
{
    if (server == NULL)
        return;
    entrance_free(server->entrance);
    entrance_free(server->claimed);
    connections_free(server->control.connections);
    holds_free(server->control.holds);
    free(server);
}

struct control *control_server_shared(struct control_server *server)
{
    return &server->control;
}

const char *control_server_path(const struct control_server *server)
{
    return entrance_path(server->entrance != NULL ? server->entrance : server->claimed);
}

bool control_server_is_at(const struct control_server *server, const char *path)
{
    return entrance_is_at(server->entrance, path) || entrance_is_at(server->claimed, path);
}

void control_server_try_again(struct control_server *server)
{
    entrance_try_again(server->entrance);
    entrance_try_again(server->claimed);
}

void control_server_keep(struct control_server *server, struct records *records)
{
    server->control.records = records;
}

void control_server_adopt(struct control_server *server, int fd)
{
    struct peer parent = {.uid = geteuid(), .pid = getppid(), .rank = RANK_OPERATOR};

    connections_add(server->control.connections, fd, parent, true);
}
