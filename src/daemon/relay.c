#include "daemon/relay.h"

#include "codec/json_text.h"
#include "config/counters_source.h"
#include "http/server.h"
#include "rpc/client/engine_address.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PATIENCE_NS (5 * SECOND)
#define PIECE_BYTES 30000 /* escaping can double it, and a request may have 64 KiB */

static json_t *call(struct client *client, json_t *request)
{
    json_t *reply = client_call(client, request, PATIENCE_NS);

    if (reply == NULL)
        client_close(client);
    return reply;
}

static bool send_counters(struct client *client, const struct counters *counters, json_t *options,
                          json_t *workloads)
{
    struct buffer text = {0};

    if (counters != NULL)
        counters_write(counters, &text);
    json_t *reply = call(client, json_pack("{ss ss* so* so*}", "command", "export", "counters",
                                           text.data, "options", options, "workloads", workloads));
    bool accepted = reply != NULL;
    json_decref(reply);
    buffer_free(&text);
    return accepted;
}

static json_t *options_json(const struct serve_options *options)
{
    json_t *hostname = json_string(options->hostname);

    return json_pack(
        "{sI sI sI sb sb sb sb ss so ss}", "interval_ms", (json_int_t)(options->interval_ns / MS),
        "xid_window_ms", (json_int_t)(options->xid_window_ns / MS), "clock_events_window_ms",
        (json_int_t)(options->clock_events_window_ns / MS), "old_namespace", options->old_namespace,
        "no_hostname", options->no_hostname, "replace_blanks", options->replace_blanks,
        "process_names", options->process_names == NAMES_SHOW, "devices", options->devices_text,
        "hostname", hostname != NULL ? hostname : json_text(options->hostname), "hostname_label",
        options->hostname_label);
}

static json_t *workloads_json(const struct serve_options *options)
{
    return json_pack("{sb sb sb sb si}", "has_claims", options->has_claims, "virtual_gpus",
                     options->virtual_gpus, "jobs_from_cgroups", options->jobs_from_cgroups,
                     "join_only", options->join_only, "process_metrics",
                     (int)options->process_metrics);
}

/* Simulated data must be asked for. */
static bool is_the_kind_wanted(struct client *client, const struct serve_options *options)
{
    json_t *reply = call(client, json_pack("{ss}", "command", "status"));

    if (reply == NULL)
        return false;
    bool simulated = json_is_true(json_object_get(json_object_get(reply, "status"), "simulated"));
    json_decref(reply);
    if (options->remote != NULL || !simulated)
        return true;
    client_close(client);
    TEXT_COPY(client->error, "the engine on the control socket is a simulated one");
    return false;
}

enum client_outcome relay_attach(struct client *client, const struct serve_options *options,
                                 const struct counters *counters)
{
    const char *socket = options->socket;

    *client = (struct client){.fd = -1};
    if (options->remote != NULL && !engine_address_parse(options->remote, &socket)) {
        snprintf(client->error, sizeof(client->error), "%s", REMOTE_ENGINE_REFUSAL);
        return CLIENT_FAILED;
    }
    /* A scenario, or a driver open to faults, is this exporter's own. */
    if (options->remote == NULL && (options->simulate != NULL || options->allow_injection))
        return CLIENT_NO_ENGINE;
    enum client_outcome outcome = client_connect(client, socket);
    if (outcome != CLIENT_CONNECTED)
        return outcome;
    return is_the_kind_wanted(client, options) &&
                   send_counters(client, counters, options_json(options), workloads_json(options))
               ? CLIENT_CONNECTED
               : CLIENT_FAILED;
}

bool relay_reload(struct client *client, const struct counters *counters)
{
    return send_counters(client, counters, NULL, NULL);
}

/* A piece ends between two UTF-8 characters. */
static size_t piece_length(const char *text)
{
    size_t length = strnlen(text, PIECE_BYTES);

    while (((unsigned char)text[length] & 0xc0) == 0x80)
        length--;
    return length;
}

bool relay_claims(struct client *client, enum claim_kind kind, const json_t *claims)
{
    char *text = json_dumps(claims, JSON_COMPACT);
    bool accepted = text != NULL;

    for (const char *piece = text; accepted && *piece != '\0';) {
        size_t length = piece_length(piece);
        json_t *reply = call(client, json_pack("{ss ss ss% sb}", "command", "claim", "kind",
                                               claim_kind_name(kind), "piece", piece, length,
                                               "last", piece[length] == '\0'));
        accepted = reply != NULL;
        json_decref(reply);
        piece += length;
    }
    free(text);
    return accepted;
}

bool relay_fetch(struct client *client, enum publisher_part part, struct http_response *response)
{
    json_t *reply =
        call(client, json_pack("{ss ss}", "command", "fetch", "path", publisher_part_path(part)));

    if (reply == NULL)
        return false;
    response->status = (int)json_integer_value(json_object_get(reply, "status"));
    response->body = http_body_of(member_text(reply, "body"));
    json_decref(reply);
    return true;
}
