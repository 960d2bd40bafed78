#include "daemon/hand_over.h"

#include "daemon/serve_setup.h"

static bool ask(struct client *client, const struct serve_options *options, bool dry_run)
{
    struct rpc_request request = {
        .command = RPC_HAND_OVER,
        .hand_over = {.simulated = serve_engine_settings(options).simulated, .dry_run = dry_run}};

    return client_call(client, &request, NULL, CLIENT_TIMEOUT_NS);
}

bool hand_over_is_possible(struct client *client, const struct serve_options *options)
{
    return ask(client, options, true);
}

static bool is_leaving(const char *path, const struct serve_options *options)
{
    struct client client;
    enum client_outcome outcome = client_connect(&client, path);
    bool leaves = outcome == CLIENT_NO_ENGINE ||
                  (outcome == CLIENT_CONNECTED && (ask(&client, options, false) || client.hung_up));

    client_close(&client);
    return leaves;
}

/* An exporter that has only just started may slip in between, and is then asked in its turn. */
bool hand_over_claim(struct listener *listener, const struct serve_options *options)
{
    int64_t deadline_ns = clock_now_ns() + CLIENT_TIMEOUT_NS;

    for (;;) {
        struct buffer ignored = {0}; /* the engine tries again, and then says what is wrong */
        bool opened = listener_open(listener, options->socket, &(struct retry){0}, &ignored);
        buffer_free(&ignored);
        if (!listener->taken || clock_now_ns() >= deadline_ns ||
            !is_leaving(listener->path, options))
            return opened;
        clock_sleep_ns(5 * MS);
    }
}
