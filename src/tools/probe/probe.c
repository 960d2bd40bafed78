/* `probe`: a health check for images that have no HTTP client. */
#include "config/serve_options.h"
#include "http/listen.h"
#include "tools/common/commands.h"

#include <event2/event.h>
#include <event2/http.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    PATIENCE_SECONDS = 5,
    MAX_REPLY_BYTES = 65536
};

struct probe {
    struct event_base *loop;
    int status; /* 0 with no answer */
};

static void on_reply(struct evhttp_request *reply, void *argument)
{
    struct probe *probe = argument;

    probe->status = reply != NULL ? evhttp_request_get_response_code(reply) : 0;
    event_base_loopexit(probe->loop, NULL);
}

static int ask(const char *host, uint16_t port, const char *path)
{
    struct probe probe = {event_base_new(), 0};
    struct evhttp_connection *connection =
        probe.loop != NULL ? evhttp_connection_base_new(probe.loop, NULL, host, port) : NULL;
    struct evhttp_request *request = connection ? evhttp_request_new(on_reply, &probe) : NULL;

    signal(SIGPIPE, SIG_IGN);
    if (request != NULL) {
        evhttp_connection_set_max_headers_size(connection, MAX_REPLY_BYTES);
        evhttp_connection_set_max_body_size(connection, MAX_REPLY_BYTES);
        evhttp_add_header(evhttp_request_get_output_headers(request), "Host", "localhost");
        event_base_loopexit(probe.loop, &(struct timeval){.tv_sec = PATIENCE_SECONDS});
        if (evhttp_make_request(connection, request, EVHTTP_REQ_GET, path) == 0)
            event_base_dispatch(probe.loop);
    }
    if (connection != NULL)
        evhttp_connection_free(connection);
    if (probe.loop != NULL)
        event_base_free(probe.loop);
    return probe.status;
}

/* The variables may name a configuration file, and that an address. */
static enum parse_outcome find_address(char *program, char *address, size_t size)
{
    struct serve_options options;
    enum parse_outcome outcome = serve_options_parse(1, (char *[]){program, NULL}, &options);

    text_copy(address, size, options.address);
    serve_options_free(&options);
    return outcome;
}

int probe_main(int count, char **arguments)
{
    char configured[300] = ":9400";
    const char *address = configured;
    bool ready = false;
    const struct flag flags[] = {
        {"address", "a", "DCGM_EXPORTER_LISTEN", FLAG_TEXT, &address, "HOST:PORT",
         "Where the exporter listens (default: as in $DCGM_EXPORTER_CONFIG_FILE, or :9400).", 0, 0},
        {"ready", NULL, NULL, FLAG_BOOL, &ready, NULL, "Ask /ready instead of /health.", 0, 0},
    };
    struct command_line line = {.usage = "warpgauge probe [flags]",
                                .summary =
                                    "Exit 0 if the exporter answers 200 within 5 s, and 1 if not.\n"
                                    "It speaks plain HTTP and has no password.",
                                .example = "warpgauge probe --ready",
                                .flags = flags,
                                .flag_count = ARRAY_LEN(flags)};
    enum parse_outcome outcome = flags_parse(&line, count, arguments);
    struct endpoint endpoint;

    if (outcome == PARSE_RUN && address == configured &&
        getenv("DCGM_EXPORTER_CONFIG_FILE") != NULL)
        outcome = find_address(arguments[0], configured, sizeof(configured));
    if (outcome == PARSE_RUN && !http_split_address(address, &endpoint))
        outcome = flags_fail(arguments[0], "--address must be HOST:PORT, :PORT or [IPV6]:PORT");
    if (outcome != PARSE_RUN)
        return outcome == PARSE_FAILED;
    const char *path = ready ? "/ready" : "/health";
    int status = ask(endpoint.host[0] != '\0' ? endpoint.host : "127.0.0.1",
                     (uint16_t)strtol(endpoint.port, NULL, 10), path);
    if (status == 0)
        fprintf(stderr, "%s: no answer in plain HTTP from %s\n", arguments[0], address);
    else if (status != HTTP_OK)
        fprintf(stderr, "%s: %s%s answered %d\n", arguments[0], address, path, status);
    return status != HTTP_OK;
}
