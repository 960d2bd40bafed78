#include "daemon/relay.h"

#include "base/log.h"
#include "base/text.h"
#include "config/counters_source.h"
#include "http/server.h"
#include "rpc/client/async/channel.h"

#include <event2/event.h>
#include <stdlib.h>
#include <string.h>

/* Well within a scraper's time limit. After it, requests wait no more until the engine answers. */
#define PATIENCE_NS (2 * SECOND)
#define PIECE_BYTES 30000 /* escaping can double it, and a request may have 64 KiB */

enum {
    MOST_WAITING_QUERIES = 16
};

/* Those who came after their page was last asked for, and must not get an older one. */
struct waiting_page {
    enum publisher_part part;
    char *query;
    uint64_t ticket;
};

enum relay_request {
    ASKED_NOTHING,
    ASKED_TO_CONNECT,
    ASKED_STATUS,
    ASKED_EXPORT,
    ASKED_CLAIM,
    ASKED_PAGE,
};

/* One request is out at a time, and what is still to send is kept once, so nothing piles up. */
struct relay {
    const struct export_setup *setup;
    relay_page_handler *on_page;
    void (*on_change)(void *context);
    void *page_context, *change_context;
    struct channel *channel;
    struct event *patience;
    enum relay_state state;
    const char *error; /* or NULL for the channel's */
    bool is_silent, is_remote, found_host_engine;

    enum relay_request asked;
    int64_t asked_ns;
    enum publisher_part part; /* the last that was asked for */
    uint64_t asked_ticket;    /* of those who wait for that; or 0 */

    bool owes_counters, owes_failure, owes_claims[CLAIM_KINDS];
    enum claim_kind claims_kind;
    struct buffer claims_text; /* being sent; or empty */
    size_t claims_sent;
    struct waiting_page waiting[PART_COUNT + MOST_WAITING_QUERIES]; /* no two are alike */
    size_t waiting_count;
    uint64_t last_ticket;
};

static void ask(struct relay *relay, enum relay_request kind, const struct rpc_request *request)
{
    struct timeval patience = clock_timeval(PATIENCE_NS);

    relay->asked = kind;
    relay->asked_ns = clock_now_ns();
    event_base_update_cache_time(event_get_base(relay->patience));
    evtimer_add(relay->patience, &patience);
    channel_send(relay->channel, request);
}

/* The first one sets the options. With no counters, it tells of a reload that failed. */
static void ask_export(struct relay *relay, const struct counters *counters)
{
    const struct serve_options *options = relay->setup->options;
    bool is_first = relay->asked == ASKED_STATUS;
    struct buffer text = {0};
    char hostname[sizeof(options->hostname)];
    struct rpc_export_options page = {.interval_ms = options->interval_ns / MS,
                                      .xid_window_ms = options->xid_window_ns / MS,
                                      .clock_events_window_ms =
                                          options->clock_events_window_ns / MS,
                                      .old_namespace = options->old_namespace,
                                      .no_hostname = options->no_hostname,
                                      .replace_blanks = options->replace_blanks,
                                      .process_names = options->process_names == NAMES_SHOW,
                                      .devices = options->devices_text,
                                      .hostname = hostname,
                                      .hostname_label = options->hostname_label,
                                      .compat = release_form(options->release)->name};
    struct rpc_export_workloads workloads = {.has_claims = options->has_claims,
                                             .virtual_gpus = options->virtual_gpus,
                                             .jobs_from_cgroups = options->jobs_from_cgroups,
                                             .join_only = options->join_only,
                                             .container_labels = options->container_labels,
                                             .process_metrics = options->process_metrics};

    /* Another host's engine fills in its own name. */
    TEXT_COPY(hostname, relay->is_remote && !options->has_node_name ? "" : options->hostname);
    if (!text_is_utf8(hostname))
        text_make_printable(hostname);
    if (counters != NULL)
        counters_write(counters, &text);
    struct rpc_request request = {.command = RPC_EXPORT,
                                  .export = {.counters = text.data,
                                             .options = is_first ? &page : NULL,
                                             .workloads = is_first ? &workloads : NULL}};
    struct arena arena = {0};
    for (size_t i = 0; counters != NULL && i < counters->count; i++) {
        const struct counter *row = &counters->rows[i];
        if (row->interval_ns > 0)
            *ARRAY_ADD(&arena, &request.export.intervals) =
                (struct rpc_field_interval){counter_written_name(row), row->interval_ns / MS};
    }
    ask(relay, ASKED_EXPORT, &request);
    arena_free(&arena);
    buffer_free(&text);
}

/* A piece ends between two UTF-8 characters. */
static size_t piece_length(const char *text)
{
    size_t length = strnlen(text, PIECE_BYTES);

    while (((unsigned char)text[length] & 0xc0) == 0x80)
        length--;
    return length;
}

static void drop_claims_text(struct relay *relay)
{
    buffer_free(&relay->claims_text);
    relay->claims_sent = 0;
}

/* False if there is none to send. */
static bool ask_claim_piece(struct relay *relay)
{
    for (enum claim_kind kind = 0; kind < CLAIM_KINDS && relay->claims_text.length == 0; kind++) {
        if (relay->owes_claims[kind])
            claim_set_write(relay->setup->claims[kind], &relay->claims_text);
        relay->owes_claims[kind] = false;
        relay->claims_kind = kind;
    }
    if (relay->claims_text.length == 0)
        return false;

    const char *rest = relay->claims_text.data + relay->claims_sent;
    size_t length = piece_length(rest);
    bool is_last = rest[length] == '\0';
    char piece[PIECE_BYTES + 1];
    text_copy(piece, length + 1, rest);
    ask(relay, ASKED_CLAIM,
        &(struct rpc_request){.command = RPC_CLAIM,
                              .claim = {claim_kind_name(relay->claims_kind), piece, is_last}});
    relay->claims_sent += length;
    if (is_last)
        drop_claims_text(relay);
    return true;
}

/* Each page takes its turn, but a scrape does not wait behind all the queries. */
static struct waiting_page take_waiting(struct relay *relay)
{
    size_t at = 0;

    while (relay->part >= PART_HISTORY && at < relay->waiting_count &&
           relay->waiting[at].part >= PART_HISTORY)
        at++;
    at = at < relay->waiting_count ? at : 0;
    struct waiting_page page = relay->waiting[at];
    memmove(&relay->waiting[at], &relay->waiting[at + 1],
            (--relay->waiting_count - at) * sizeof(page));
    return page;
}

static void ask_page(struct relay *relay)
{
    if (relay->waiting_count == 0)
        return;
    struct waiting_page page = take_waiting(relay);
    relay->part = page.part;
    relay->asked_ticket = page.ticket;
    ask(relay, ASKED_PAGE,
        &(struct rpc_request){.command = RPC_FETCH,
                              .fetch = {publisher_part_path(page.part), page.query}});
    free(page.query);
}

/* Pages come last, so that each shows every change that was made before it was asked for. */
static void ask_next(struct relay *relay)
{
    bool is_linked = relay->state == RELAY_ATTACHING || relay->state == RELAY_ATTACHED;

    if (!is_linked || relay->asked != ASKED_NOTHING)
        return;
    if (relay->owes_counters) {
        relay->owes_counters = false;
        ask_export(relay, relay->setup->counters);
    } else if (relay->owes_failure) {
        relay->owes_failure = false;
        ask_export(relay, NULL);
    } else if (!ask_claim_piece(relay)) {
        ask_page(relay);
    }
}

/* False if the engine can be asked. */
static bool explain_absence(const struct relay *relay, struct http_response *response)
{
    if (relay->is_remote && (relay->state == RELAY_ABSENT || relay->asked == ASKED_TO_CONNECT))
        response->body = http_body_of("the engine on the other host cannot be reached\n");
    else if (relay->state == RELAY_BUSY || relay->is_silent)
        response->body = http_body_of("the engine is not answering; it may be stopped or busy\n");
    else if (relay->state == RELAY_ABSENT)
        response->body = http_body_of("the engine that this exporter was attached to has gone\n");
    else if (relay->state == RELAY_REFUSED)
        response->body = http_body_of("the engine has refused this exporter; its log says why\n");
    else
        return false;
    response->status = 503;
    return true;
}

static void turn_away(struct relay *relay, enum publisher_part part, uint64_t *ticket)
{
    struct http_response response = {.content_type = HTTP_PLAIN_TEXT};

    if (*ticket != 0 && explain_absence(relay, &response))
        relay->on_page(relay->page_context, part, *ticket, 0, &response);
    http_body_release(response.body);
    *ticket = 0;
}

static void turn_all_away(struct relay *relay)
{
    turn_away(relay, relay->part, &relay->asked_ticket);
    while (relay->waiting_count > 0) {
        struct waiting_page page = take_waiting(relay);
        turn_away(relay, page.part, &page.ticket);
        free(page.query);
    }
}

static void on_silence(evutil_socket_t fd, short events, void *context)
{
    struct relay *relay = context;

    (void)fd;
    (void)events;
    evtimer_del(relay->patience);
    log_warn("the engine did not answer in time; this exporter waits for as long as it lives");
    relay->is_silent = true;
    turn_all_away(relay);
}

static void end_link(struct relay *relay, enum relay_state state)
{
    channel_close(relay->channel);
    drop_claims_text(relay);
    relay->asked = ASKED_NOTHING;
    relay->state = state;
    turn_all_away(relay);
    relay->on_change(relay->change_context);
}

/* Simulated data must be asked for. */
static void take_status(struct relay *relay, const struct rpc_reply *reply)
{
    const struct export_setup *setup = relay->setup;

    if (setup->options->remote == NULL && reply->status->simulated) {
        relay->error = "the engine on the control socket is a simulated one";
        end_link(relay, RELAY_REFUSED);
        return;
    }
    relay->owes_counters = false;
    relay->owes_failure = setup->reload_failed;
    for (enum claim_kind kind = 0; kind < CLAIM_KINDS; kind++)
        relay->owes_claims[kind] = setup->claims[kind] != NULL;
    ask_export(relay, setup->counters);
}

static void take_export(struct relay *relay, const struct rpc_reply *reply)
{
    if (relay->state == RELAY_ATTACHED)
        return;
    relay->found_host_engine = reply->export.host_engine;
    relay->state = RELAY_ATTACHED;
    relay->on_change(relay->change_context);
}

static void take_page(struct relay *relay, const struct rpc_reply *reply)
{
    if (relay->asked_ticket == 0)
        return;

    struct http_response response = {.status = reply->fetch.status,
                                     .content_type = HTTP_PLAIN_TEXT,
                                     .body = http_body_of(reply->fetch.body)};
    relay->on_page(relay->page_context, relay->part, relay->asked_ticket, relay->asked_ns,
                   &response);
    relay->asked_ticket = 0;
    http_body_release(response.body);
}

/* Anyone may ask for the status, so a refusal of that means too many connections. */
static enum relay_state state_after_failure(const struct relay *relay, const struct client *client)
{
    if (client->hung_up || relay->asked == ASKED_NOTHING)
        return RELAY_ABSENT;
    return client->refused && relay->asked != ASKED_EXPORT ? RELAY_BUSY : RELAY_REFUSED;
}

static void on_reply(void *context, const struct rpc_reply *reply)
{
    struct relay *relay = context;
    const struct client *client = channel_client(relay->channel);

    evtimer_del(relay->patience);
    if (relay->is_silent && client->fd >= 0)
        log_info("the engine answers again");
    relay->is_silent = false;
    if (client->refused && relay->asked == ASKED_CLAIM) {
        log_warn("the engine keeps the last labels of %s: %s", claim_kind_name(relay->claims_kind),
                 client->error);
        drop_claims_text(relay);
    } else if (reply == NULL || relay->asked == ASKED_NOTHING) {
        end_link(relay, state_after_failure(relay, client));
        return;
    } else if (relay->asked == ASKED_STATUS) {
        take_status(relay, reply);
        return;
    } else if (relay->asked == ASKED_EXPORT) {
        take_export(relay, reply);
    } else if (relay->asked == ASKED_PAGE) {
        take_page(relay, reply);
    }
    relay->asked = ASKED_NOTHING;
    ask_next(relay);
}

void relay_connect(struct relay *relay, const char *path)
{
    enum client_outcome outcome = channel_open(relay->channel, path);

    relay->error = NULL;
    if (outcome == CLIENT_CONNECTED) {
        relay->state = RELAY_ATTACHING;
        ask(relay, ASKED_STATUS, &(struct rpc_request){.command = RPC_STATUS});
    } else if (outcome == CLIENT_NO_ENGINE) {
        relay->state = RELAY_ABSENT;
    } else {
        relay->state = channel_client(relay->channel)->busy ? RELAY_BUSY : RELAY_REFUSED;
    }
}

static void on_dial_end(void *context, enum client_outcome outcome)
{
    struct relay *relay = context;

    if (outcome == CLIENT_CONNECTED)
        ask(relay, ASKED_STATUS, &(struct rpc_request){.command = RPC_STATUS});
    else
        end_link(relay, outcome == CLIENT_NO_ENGINE ? RELAY_ABSENT : RELAY_REFUSED);
}

void relay_dial(struct relay *relay, const char *address)
{
    relay->error = NULL;
    relay->is_remote = true;
    relay->state = RELAY_ATTACHING;
    relay->asked = ASKED_TO_CONNECT;
    channel_dial(relay->channel, address, on_dial_end);
}

void relay_wait(struct relay *relay, int64_t deadline_ns)
{
    while (relay->state == RELAY_ATTACHING && channel_wait(relay->channel, deadline_ns))
        continue;
    if (relay->state == RELAY_ATTACHING)
        on_silence(-1, EV_TIMEOUT, relay);
}

enum relay_state relay_state(const struct relay *relay)
{
    return relay->state;
}

const char *relay_error(const struct relay *relay)
{
    return relay->error != NULL ? relay->error : channel_client(relay->channel)->error;
}

bool relay_found_host_engine(const struct relay *relay)
{
    return relay->found_host_engine;
}

void relay_send_counters(struct relay *relay)
{
    relay->owes_failure = relay->setup->reload_failed;
    relay->owes_counters |= !relay->setup->reload_failed;
    ask_next(relay);
}

void relay_send_claims(struct relay *relay, enum claim_kind kind)
{
    relay->owes_claims[kind] = true;
    ask_next(relay);
}

void relay_fetch(struct relay *relay, enum publisher_part part, struct http_response *response)
{
    const char *query = part >= PART_HISTORY && response->query != NULL ? response->query : "";
    size_t at = 0, queries = 0;

    if (explain_absence(relay, response))
        return;
    for (; at < relay->waiting_count &&
           (relay->waiting[at].part != part || strcmp(relay->waiting[at].query, query) != 0);
         at++)
        queries += relay->waiting[at].part >= PART_HISTORY;
    if (part >= PART_HISTORY && queries == MOST_WAITING_QUERIES) {
        response->status = 429;
        response->body = http_body_of("too many requests are waiting; try again in a second\n");
        return;
    }
    if (at == relay->waiting_count)
        relay->waiting[relay->waiting_count++] =
            (struct waiting_page){part, xstrdup(query), ++relay->last_ticket};
    response->ticket = relay->waiting[at].ticket;
    ask_next(relay);
}

void relay_observe(struct relay *relay, void (*on_change)(void *context), void *context)
{
    relay->on_change = on_change;
    relay->change_context = context;
}

struct relay *relay_new(struct event_base *loop, const struct export_setup *setup,
                        relay_page_handler *on_page, void *context)
{
    struct relay *relay = xcalloc(1, sizeof(*relay));

    relay->setup = setup;
    relay->on_page = on_page;
    relay->page_context = context;
    relay->channel = channel_new(loop, on_reply, relay);
    relay->patience = evtimer_new(loop, on_silence, relay);
    return relay;
}

void relay_free(struct relay *relay)
{
    if (relay == NULL)
        return;
    drop_claims_text(relay);
    while (relay->waiting_count > 0)
        free(take_waiting(relay).query);
    event_free(relay->patience);
    channel_free(relay->channel);
    free(relay);
}
