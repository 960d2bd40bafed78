#include "tools/common/connect.h"

#include "base/text.h"
#include "daemon/private_engine.h"

#include <string.h>

bool link_report_failure(const struct engine_link *link)
{
    fprintf(stderr, "%s: %s\n", link->program, link->client.error);
    return false;
}

bool link_open_running(struct engine_link *link, const char *program, const char *socket)
{
    *link = (struct engine_link){.program = program};
    return client_connect(&link->client, socket) == CLIENT_CONNECTED || link_report_failure(link);
}

bool link_start_private(struct engine_link *link, const char *const pairs[][2], size_t count)
{
    const char **flags = xcalloc(2 * count + 1, sizeof(*flags)), **next = flags;

    for (size_t i = 0; i < count; i++) {
        if (pairs[i][1] != NULL) {
            *next++ = pairs[i][0];
            *next++ = pairs[i][1];
        }
    }
    link->client = (struct client){.fd = private_engine_start(flags)};
    link->is_private = link->client.fd >= 0;
    free(flags);
    return link->is_private;
}

static bool start_private(struct engine_link *link, const struct connect_options *options)
{
    const char *const pairs[][2] = {{"--collectors", options->collectors},
                                    {"--simulate", options->simulate},
                                    {"--profiling-source", options->profiling_source}};

    return link_start_private(link, pairs, ARRAY_LEN(pairs));
}

bool link_open(struct engine_link *link, const char *program, const struct connect_options *options)
{
    bool is_named = options->socket != NULL && strcmp(options->socket, SOCKET_NONE) != 0;

    *link = (struct engine_link){.program = program, .client.fd = -1};
    if (options->simulate != NULL && is_named) {
        flags_fail(program, "--simulate starts an engine of its own, so it takes no --socket");
        return false;
    }
    if (options->simulate != NULL)
        return start_private(link, options);

    enum client_outcome outcome = client_connect(&link->client, options->socket);
    if (outcome == CLIENT_NO_ENGINE && !is_named)
        return start_private(link, options);
    if (outcome != CLIENT_CONNECTED)
        return link_report_failure(link);
    if ((options->collectors != NULL && !options->watches_collectors) ||
        options->profiling_source != NULL)
        fprintf(stderr, "%s: an engine is running, so its settings count and not %s\n", program,
                options->watches_collectors ? "--profiling-source" : "-f or --profiling-source");
    return true;
}

void link_close(struct engine_link *link)
{
    if (link->is_private) {
        private_engine_stop(link->client.fd);
        link->client.fd = -1;
    }
    client_close(&link->client);
}

bool link_call(struct engine_link *link, const struct rpc_request *request, struct rpc_reply *reply)
{
    return client_call(&link->client, request, reply, CLIENT_TIMEOUT_NS) ||
           link_report_failure(link);
}

scalar_array gpu_names(struct arena *arena, const struct buffer *flag)
{
    scalar_array names = {0};

    if (flag->data == NULL)
        return names;
    char *copy = xstrdup(flag->data);
    text_make_printable(copy);
    for (char *rest = copy, *name; (name = strsep(&rest, ",")) != NULL;)
        *ARRAY_ADD(arena, &names) = scalar_text(arena_text(arena, name));
    free(copy);
    return names;
}
