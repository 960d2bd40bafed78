/* pause, release, resume and restart. */
#include "tools/common/commands.h"
#include "tools/common/connect.h"
#include "tools/pause/child.h"

#include <string.h>

struct hold_verb {
    const char *name;
    bool holds;              /* it takes --for and a command */
    const char *when_unheld; /* what to say of a GPU that is left collecting */
    const char *usage, *summary, *example;
};

struct pause_options {
    const char *socket;
    struct buffer gpus;
    bool json;
    int64_t duration_ns;
    char **command;
};

static json_t *build_request(const struct hold_verb *verb, const struct pause_options *options)
{
    json_t *request = request_new(verb->name, &options->gpus);

    if (options->duration_ns > 0)
        json_object_set_new(request, "seconds", json_real(to_seconds(options->duration_ns)));
    if (options->command != NULL)
        json_object_set_new(request, "lease", json_true());
    return request;
}

static void print_holds(const struct hold_verb *verb, const json_t *gpus)
{
    if (json_array_size(gpus) == 0)
        puts("The engine has found no GPU yet.");
    for (size_t i = 0; i < json_array_size(gpus); i++) {
        int gpu = 0, leases = 0;
        const char *hold = "none";
        json_unpack(json_array_get(gpus, i), "{si ss si}", "gpu", &gpu, "hold", &hold, "leases",
                    &leases);
        if (strcmp(hold, "none") == 0)
            printf("GPU %d: %s", gpu, verb->when_unheld);
        else
            printf("GPU %d: %s%s", gpu, verb->holds ? "" : "still ",
                   strcmp(hold, "paused") == 0 ? "paused" : "released");
        if (leases > 0)
            printf(", under %d lease%s held by a running command", leases, leases == 1 ? "" : "s");
        putchar('\n');
    }
}

static int ask_once(const struct hold_verb *verb, const char *program,
                    const struct pause_options *options)
{
    struct engine_link link;

    if (!link_open_running(&link, program, options->socket))
        return 1;
    json_t *reply = link_call_json(&link, build_request(verb, options));
    link_close(&link);
    if (reply == NULL)
        return 1;
    if (options->json)
        print_json(reply, stdout);
    else
        print_holds(verb, json_object_get(reply, "gpus"));
    json_decref(reply);
    return 0;
}

static int hold_for_command(const struct hold_verb *verb, const char *program,
                            const struct pause_options *options)
{
    struct client client;
    enum client_outcome outcome = client_connect(&client, options->socket);
    json_t *reply = NULL;

    if (outcome == CLIENT_NO_ENGINE) {
        fprintf(stderr, "%s: %s; running the command anyway\n", program, client.error);
        return run_with_lease(program, options->command, -1);
    }
    if (outcome == CLIENT_CONNECTED)
        reply = client_call_json(&client, build_request(verb, options), CLIENT_TIMEOUT_NS);
    if (reply == NULL) {
        fprintf(stderr, "%s: the command was not run: %s\n", program, client.error);
        client_close(&client);
        return 1;
    }
    json_decref(reply);
    int status = run_with_lease(program, options->command, client.fd);
    client_close(&client);
    return status;
}

static int run_verb(const struct hold_verb *verb, int count, char **arguments)
{
    struct pause_options options = {0};
    const struct flag flags[] = {
        GPU_FLAG(&options.gpus),
        SOCKET_FLAG(&options.socket),
        JSON_FLAG(&options.json),
        {"for", NULL, NULL, FLAG_DURATION, &options.duration_ns, "DURATION",
         "Resume by itself after this long.", MS, 366 * 86400 * SECOND},
    };
    struct command_line line = {.usage = verb->usage,
                                .summary = verb->summary,
                                .example = verb->example,
                                .flags = flags,
                                .flag_count = ARRAY_LEN(flags) - (verb->holds ? 0 : 1),
                                .takes_command = verb->holds};
    enum parse_outcome outcome = flags_parse(&line, count, arguments);

    options.command = line.command;
    if (outcome == PARSE_RUN && options.command != NULL && options.json)
        outcome = flags_fail(arguments[0], "--json cannot go with a command, which has the output");
    int status = outcome == PARSE_FAILED;
    if (outcome == PARSE_RUN)
        status = options.command != NULL ? hold_for_command(verb, arguments[0], &options)
                                         : ask_once(verb, arguments[0], &options);
    buffer_free(&options.gpus);
    return status;
}

int pause_main(int count, char **arguments)
{
    static const struct hold_verb verb = {
        "pause",
        true,
        "resumed already",
        "warpgauge pause [flags] [-- COMMAND...]",
        "Stop profiling and free the hardware counters: until `warpgauge resume`, for a time, or\n"
        "while a command runs. Other fields carry on.",
        "warpgauge pause --gpu 0 -- ncu --clock-control none ./train"};

    return run_verb(&verb, count, arguments);
}

int release_main(int count, char **arguments)
{
    static const struct hold_verb verb = {
        "release",
        true,
        "resumed already",
        "warpgauge release [flags] [-- COMMAND...]",
        "Drop every handle on a GPU, so that it can be reset or reconfigured: until\n"
        "`warpgauge resume`, for a time, or while a command runs.",
        "warpgauge release -- nvidia-smi --gpu-reset"};

    return run_verb(&verb, count, arguments);
}

int resume_main(int count, char **arguments)
{
    static const struct hold_verb verb = {
        "resume",
        false,
        "resumed",
        "warpgauge resume [flags]",
        "Undo pause and release. One that was given a command lasts until that command ends.",
        "warpgauge resume --gpu 0"};

    return run_verb(&verb, count, arguments);
}

int restart_main(int count, char **arguments)
{
    static const struct hold_verb verb = {
        "restart",
        false,
        "collection restarted",
        "warpgauge restart [flags]",
        "Rebuild a GPU's collection now. The GPU and its jobs are not touched.",
        "warpgauge restart --gpu 3"};

    return run_verb(&verb, count, arguments);
}
