#include "daemon/reclaim.h"

#include "base/clock.h"
#include "base/log.h"
#include "rpc/client/async/channel.h"
#include "rpc/server/command.h"
#include "rpc/server/server.h"

#include <event2/event.h>
#include <stdlib.h>

#define LOOK_NS (5 * SECOND)

struct reclaim {
    struct control_server *server;
    struct buffer *error;
    char path[SOCKET_PATH_SIZE];
    struct event *timer;
    struct channel *channel;
};

static void on_answer(void *context, const struct rpc_reply *reply)
{
    struct reclaim *reclaim = context;
    const struct client *client = channel_client(reclaim->channel);

    if (reply != NULL) {
        log_info("the engine that has taken the control socket gives it back");
        control_server_try_again(reclaim->server);
    } else if (client->refused && client->code != CODE_UNAVAILABLE) {
        buffer_printf(reclaim->error, "another engine has taken %s, so this one stops: %s",
                      reclaim->path, client->error);
        event_base_loopbreak(event_get_base(reclaim->timer));
    }
    channel_close(reclaim->channel);
}

/* An engine that is frozen is asked once, and answers when it runs again. */
static void look(evutil_socket_t fd, short events, void *context)
{
    struct reclaim *reclaim = context;
    const struct engine *engine = control_server_shared(reclaim->server)->engine;
    struct rpc_request request = {
        .command = RPC_HAND_OVER,
        .hand_over = {.simulated = engine_settings(engine)->simulated, .displaced = true}};

    (void)fd;
    (void)events;
    if (control_server_path(reclaim->server) != NULL)
        channel_close(reclaim->channel);
    else if (channel_client(reclaim->channel)->fd < 0 &&
             channel_open(reclaim->channel, reclaim->path) == CLIENT_CONNECTED)
        channel_send(reclaim->channel, &request);
}

struct reclaim *reclaim_new(struct event_base *loop, struct control_server *server,
                            struct buffer *error)
{
    struct reclaim *reclaim = xcalloc(1, sizeof(*reclaim));
    struct timeval period = clock_timeval(LOOK_NS);

    reclaim->server = server;
    reclaim->error = error;
    TEXT_COPY(reclaim->path, control_server_path(server));
    reclaim->channel = channel_new(loop, on_answer, reclaim);
    reclaim->timer = event_new(loop, -1, EV_PERSIST, look, reclaim);
    event_add(reclaim->timer, &period);
    return reclaim;
}

void reclaim_free(struct reclaim *reclaim)
{
    if (reclaim == NULL)
        return;
    event_free(reclaim->timer);
    channel_free(reclaim->channel);
    free(reclaim);
}
