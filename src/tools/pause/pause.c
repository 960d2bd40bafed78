/* pause, release, resume and restart. */
#include "codec/protocol.h"
#include "tools/common/commands.h"
#include "tools/common/connect.h"
#include "tools/pause/child.h"

struct hold_verb {
    enum rpc_command command;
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

static bool ask(struct client *client, const struct hold_verb *verb,
                const struct pause_options *options, struct rpc_reply *reply)
{
    struct arena arena = {0};
    const struct rpc_request request = {
        .command = verb->command,
        .gpus = gpu_names(&arena, &options->gpus),
        .hold = {.seconds = real_if(options->duration_ns > 0, to_seconds(options->duration_ns)),
                 .lease = options->command != NULL}};
    bool is_done = client_call(client, &request, reply, CLIENT_TIMEOUT_NS);

    arena_free(&arena);
    return is_done;
}

static void print_holds(const struct hold_verb *verb, const struct rpc_reply *reply)
{
    if (reply->holds.count == 0)
        puts("The engine has found no GPU yet.");
    FOR_EACH(gpu, reply->holds) {
        if (gpu->hold == HOLD_NONE)
            printf("GPU %u: %s", gpu->gpu, verb->when_unheld);
        else
            printf("GPU %u: %s%s", gpu->gpu, verb->holds ? "" : "still ", hold_name(gpu->hold));
        if (gpu->leases > 0)
            printf(", under %u lease%s held by a running command", gpu->leases,
                   gpu->leases == 1 ? "" : "s");
        putchar('\n');
    }
}

static int ask_once(const struct hold_verb *verb, const char *program,
                    const struct pause_options *options)
{
    struct engine_link link;
    struct rpc_reply reply;

    if (!link_open_running(&link, program, options->socket))
        return 1;
    bool is_done = ask(&link.client, verb, options, &reply) || link_report_failure(&link);
    link_close(&link);
    if (!is_done)
        return 1;
    if (options->json)
        rpc_print_reply(verb->command, &reply, stdout);
    else
        print_holds(verb, &reply);
    rpc_reply_free(&reply);
    return 0;
}

static int hold_for_command(const struct hold_verb *verb, const char *program,
                            const struct pause_options *options)
{
    struct client client;
    enum client_outcome outcome = client_connect(&client, options->socket);
    int status = 1;

    if (outcome == CLIENT_NO_ENGINE) {
        fprintf(stderr, "%s: %s; running the command anyway\n", program, client.error);
        return run_with_lease(program, options->command, -1);
    }
    if (outcome == CLIENT_CONNECTED && ask(&client, verb, options, NULL))
        status = run_with_lease(program, options->command, client.fd);
    else
        fprintf(stderr, "%s: the command was not run: %s\n", program, client.error);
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
        RPC_PAUSE,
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
        RPC_RELEASE,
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
        RPC_RESUME,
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
        RPC_RESTART,
        false,
        "collection restarted",
        "warpgauge restart [flags]",
        "Rebuild a GPU's collection now. The GPU and its jobs are not touched.",
        "warpgauge restart --gpu 3"};

    return run_verb(&verb, count, arguments);
}
