#include "daemon/election.h"

#include "base/clock.h"
#include "base/log.h"
#include "rpc/client/engine_address.h"
#include "rpc/server/command.h"
#include "rpc/server/listener.h"

#include <event2/event.h>
#include <stdlib.h>
#include <string.h>

/* Long enough for a service manager to restart the engine. */
#define ENGINE_RETURN_NS (10 * SECOND)
/* An engine that leaves this soon after our start is one that we were started to replace. */
#define REPLACING_NS (5 * SECOND)
#define STARTING_RETRY_NS (5 * MS)
#define RETRY_NS (250 * MS)
#define REDIAL_NS SECOND
/* How often an exporter that collects looks for an engine with a better right to. */
#define LOOK_NS (5 * SECOND)
#define LOOK_AFTER_REFUSAL_NS (60 * SECOND)

#define NOT_ATTACHING "not attaching, so this exporter collects from this machine's GPUs itself: %s"

struct election {
    struct event_base *loop;
    const struct serve_options *options;
    struct relay *relay;
    struct election_user user;
    const char *socket;         /* the node's; NULL for the default place */
    struct control_server *own; /* NULL unless it collects */
    struct event *timer, *hand_over;
    int64_t replacing_until_ns;
    int64_t seen_ns; /* when an engine was last known to be there */
    bool is_starting, was_attached, has_ever_attached, has_failed;
    bool may_share; /* an engine with other processes */
    bool is_remote; /* -r names another host */
    bool stands_in; /* the node is meant to have a host engine */
};

static void look_after(struct election *election, int64_t delay_ns)
{
    struct timeval delay = clock_timeval(delay_ns);

    evtimer_add(election->timer, &delay);
}

static void collect(struct election *election, struct listener *claimed)
{
    election->own = election->user.start_collecting(election->user.context, claimed);
    election->has_failed = election->own == NULL;
    if (election->has_failed) {
        event_base_loopbreak(election->loop);
        return;
    }
    struct control *control = control_server_shared(election->own);
    control->hand_over = election->stands_in ? election->hand_over : NULL;
    control->give_back = election->may_share ? election->hand_over : NULL;
}

static void stop_collecting(struct election *election)
{
    election->own = NULL;
    election->replacing_until_ns = 0;
    evtimer_del(election->hand_over);
    election->user.stop_collecting(election->user.context);
}

static bool is_replacing(const struct election *election)
{
    return election->seen_ns < election->replacing_until_ns;
}

static bool may_collect(const struct election *election)
{
    return election->is_starting || is_replacing(election) ||
           clock_now_ns() - election->seen_ns >= ENGINE_RETURN_NS;
}

/* False if another process has been quicker. */
static bool take_over(struct election *election)
{
    struct listener listener;
    struct buffer ignored = {0}; /* the engine tries again, and then says what is wrong */
    bool claimed = listener_open(&listener, election->socket, &(struct retry){0}, &ignored);

    buffer_free(&ignored);
    if (listener.taken)
        return false;
    if (election->is_starting && election->options->remote != NULL)
        log_warn(NOT_ATTACHING, relay_error(election->relay));
    else if (!election->is_starting && is_replacing(election))
        log_info("the engine has left, and this exporter takes its place");
    else if (!election->is_starting)
        log_warn("the engine has not returned, so this exporter collects for itself");
    collect(election, claimed ? &listener : NULL);
    return true;
}

/* For an attempt to attach that has ended without success. */
static void decide(struct election *election)
{
    enum relay_state state = relay_state(election->relay);

    if (election->own == NULL && state == RELAY_REFUSED && may_collect(election)) {
        log_warn(NOT_ATTACHING, relay_error(election->relay));
        collect(election, NULL);
    } else if (election->own == NULL &&
               (state == RELAY_BUSY ||
                (state == RELAY_ABSENT && may_collect(election) && !take_over(election)))) {
        election->seen_ns = clock_now_ns();
    }
    if (election->own == NULL)
        look_after(election, RETRY_NS);
    else
        look_after(election, state == RELAY_REFUSED ? LOOK_AFTER_REFUSAL_NS : LOOK_NS);
}

/* With no path given, an engine in the system's place goes before ours in the user's. */
static const char *place_to_look(const struct election *election)
{
    bool listens = election->own != NULL && control_server_path(election->own) != NULL;

    return election->socket == NULL && listens ? SOCKET_SYSTEM_DIRECTORY "/" SOCKET_FILE
                                               : election->socket;
}

static void look(struct election *election)
{
    const char *place = place_to_look(election);

    if (election->has_failed || relay_state(election->relay) >= RELAY_ATTACHING)
        return;
    if (election->is_remote) {
        relay_dial(election->relay, election->options->remote);
        return;
    }
    if (election->own != NULL && place != NULL && control_server_is_at(election->own, place)) {
        look_after(election, LOOK_NS);
        return;
    }
    relay_connect(election->relay, place);
    if (relay_state(election->relay) != RELAY_ATTACHING)
        decide(election);
}

static void on_timer(evutil_socket_t fd, short events, void *election)
{
    (void)fd;
    (void)events;
    look(election);
}

static void on_attached(struct election *election)
{
    /* Another has replaced the engine that we found at our start, so that is not our task now. */
    if (election->has_ever_attached)
        election->replacing_until_ns = 0;
    election->was_attached = election->has_ever_attached = true;
    election->stands_in |= !election->is_remote && relay_found_host_engine(election->relay);
    if (election->own != NULL) {
        log_info("%s, so this exporter stops collecting",
                 election->is_remote ? "the engine of -r answers now"
                                     : "another engine has the control socket");
        stop_collecting(election);
    }
    log_info("attached to the running engine, whose own flags decide how it collects");
}

/* Once it has served another host's GPUs, this machine's must not pass for them. */
static void on_remote_failure(struct election *election, enum relay_state state)
{
    if (election->was_attached) {
        log_warn("no longer attached, so there are no metrics until the engine returns: %s",
                 relay_error(election->relay));
    } else if (!election->has_ever_attached && election->own == NULL) {
        log_warn(NOT_ATTACHING, relay_error(election->relay));
        collect(election, NULL);
    }
    election->was_attached = false;
    look_after(election, state == RELAY_REFUSED  ? LOOK_AFTER_REFUSAL_NS
                         : election->own != NULL ? LOOK_NS
                                                 : REDIAL_NS);
}

static void on_relay_change(void *context)
{
    struct election *election = context;
    enum relay_state state = relay_state(election->relay);

    if (state == RELAY_ATTACHED) {
        on_attached(election);
        return;
    }
    if (election->is_remote) {
        on_remote_failure(election, state);
        return;
    }
    if (election->was_attached || state == RELAY_ABSENT)
        election->seen_ns = clock_now_ns();
    if (election->was_attached && state == RELAY_ABSENT && !is_replacing(election))
        log_warn("the engine has gone; waiting for it to return");
    else if (election->was_attached && state != RELAY_ABSENT)
        log_warn("no longer attached: %s", relay_error(election->relay));
    election->was_attached = false;
    /* A hang-up does not show that the engine has ended. Only a new attempt can. */
    if (state == RELAY_ABSENT)
        look_after(election, is_replacing(election) ? 0 : RETRY_NS);
    else
        decide(election);
}

static void on_hand_over(evutil_socket_t fd, short events, void *context)
{
    struct election *election = context;

    (void)fd;
    (void)events;
    log_info("nv-hostengine wants the control socket, so this exporter hands over to it");
    stop_collecting(election);
    election->seen_ns = clock_now_ns();
    look_after(election, RETRY_NS);
}

/* Sets the node's socket. False if this exporter can share no engine on this machine. */
static bool find_socket(struct election *election)
{
    const struct serve_options *options = election->options;

    election->socket = options->socket;
    /* A scenario, or a driver open to faults, is this exporter's own. */
    if (options->remote == NULL && (options->simulate != NULL || options->allow_injection))
        return false;
    election->is_remote =
        options->remote != NULL && !engine_address_parse(options->remote, &election->socket);
    if (election->is_remote)
        return false;
    bool has_none = election->socket != NULL && strcmp(election->socket, SOCKET_NONE) == 0;
    if (has_none && options->remote != NULL)
        log_warn(NOT_ATTACHING, "the control socket is set to \"" SOCKET_NONE "\"");
    return !has_none;
}

/* An engine that is on its way out takes connections but never answers, so it is waited for. */
static void settle(struct election *election, int64_t deadline_ns)
{
    election->is_starting = true;
    for (;;) {
        look(election);
        relay_wait(election->relay, deadline_ns);
        if (election->own != NULL || election->has_failed || election->was_attached ||
            clock_now_ns() >= deadline_ns)
            break;
        clock_sleep_ns(relay_state(election->relay) == RELAY_BUSY ? RETRY_NS : STARTING_RETRY_NS);
    }
    if (relay_state(election->relay) == RELAY_BUSY)
        log_warn("waiting for the engine: %s", relay_error(election->relay));
    election->is_starting = false;
}

struct election *election_new(struct event_base *loop, const struct serve_options *options,
                              struct relay *relay, const struct election_user *user)
{
    struct election *election = xcalloc(1, sizeof(*election));
    int64_t deadline_ns = clock_now_ns() + REPLACING_NS;

    *election = (struct election){.loop = loop, .options = options, .relay = relay, .user = *user};
    election->timer = evtimer_new(loop, on_timer, election);
    election->hand_over = evtimer_new(loop, on_hand_over, election);
    relay_observe(relay, on_relay_change, election);
    election->may_share = find_socket(election);
    if (election->may_share) {
        election->stands_in = options->remote != NULL;
        election->replacing_until_ns = options->remote == NULL ? deadline_ns : 0;
        settle(election, deadline_ns);
    } else if (election->is_remote) {
        /* From the loop, so that what the other host sends is read with no capability. */
        event_active(election->timer, EV_TIMEOUT, 0);
    } else {
        collect(election, NULL);
    }
    if (!election->has_failed)
        return election;
    election_free(election);
    return NULL;
}

void election_free(struct election *election)
{
    if (election == NULL)
        return;
    event_free(election->timer);
    event_free(election->hand_over);
    free(election);
}
