#include "tools/health/health.h"

#include "codec/documents.h"
#include "daemon/private_engine.h"
#include "tools/common/connect.h"
#include "tools/health/document.h"
#include "tools/health/print.h"

#include <string.h>

/* nvmlInit can take this long without persistence mode. Slurm ends a health check after 60 s. */
#define PRIVATE_START_NS (45 * SECOND)

struct health_options {
    const char *socket, *simulate, *state_dir, *kmsg;
    struct buffer gpus;
    bool json, rules;
};

static bool start_private(struct engine_link *link, const struct health_options *options)
{
    const char *const pairs[][2] = {{"--profiling-source", "none"},
                                    {"--simulate", options->simulate},
                                    {"--state-dir", options->state_dir},
                                    {"--kmsg", options->kmsg}};

    private_engine_keep_state(true);
    if (!link_start_private(link, pairs, ARRAY_LEN(pairs)))
        TEXT_COPY(link->client.error, "no engine is running, and none could be started");
    return link->is_private;
}

/* An engine on a socket of its own has a state folder of its own, which we must not guess. */
static bool open_link(struct engine_link *link, const struct health_options *options)
{
    enum client_outcome outcome = options->simulate != NULL
                                      ? CLIENT_NO_ENGINE
                                      : client_connect(&link->client, options->socket);

    bool may_start = options->socket == NULL || strcmp(options->socket, SOCKET_NONE) == 0 ||
                     options->state_dir != NULL;

    return outcome == CLIENT_NO_ENGINE && may_start ? start_private(link, options)
                                                    : outcome == CLIENT_CONNECTED;
}

static bool is_still_starting(const struct doc_health *health)
{
    return health->node.reason != NULL && health->node.reason->status == STATUS_PENDING;
}

static bool ask_for_health(struct engine_link *link, struct rpc_reply *reply)
{
    int64_t deadline_ns = clock_now_ns() + (link->is_private ? PRIVATE_START_NS : 0);
    const struct rpc_request request = {.command = RPC_HEALTH};

    while (client_call(&link->client, &request, reply, CLIENT_TIMEOUT_NS)) {
        if (!is_still_starting(reply->health) || clock_now_ns() >= deadline_ns)
            return true;
        rpc_reply_free(reply);
    }
    return false;
}

static int show(const struct schema *schema, const struct doc_health_check *check,
                const struct health_options *options)
{
    if (options->json)
        codec_print(schema, check, stdout);
    else
        health_print(check, options->rules);
    return fflush(stdout) == 0 && !ferror(stdout) ? (int)check->health.node.level : HEALTH_UNKNOWN;
}

static int show_reply(const struct engine_link *link, struct rpc_reply *reply,
                      const struct health_options *options)
{
    struct doc_health_check check =
        document_with_limits(&reply->arena, reply->health, !link->is_private);

    return show(&health_check_schema, &check, options);
}

/* Monitors show the first line of standard output, so even a failure to ask is told there. */
static int show_failure(const char *why, const struct health_options *options)
{
    struct doc_reason reason = {.status = STATUS_ERROR, .text = why, .remedy = ""};
    struct doc_health_check check = {
        .health = {.version = HEALTH_FORMAT, .node = {.level = HEALTH_UNKNOWN, .reason = &reason}}};

    return show(&failed_health_check_schema, &check, options);
}

static int check(struct engine_link *link, bool is_open, const struct health_options *options)
{
    struct rpc_reply reply;

    if (!is_open || !ask_for_health(link, &reply))
        return show_failure(link->client.error, options);
    scalar_array names = gpu_names(&reply.arena, &options->gpus);
    const char *unknown = names.count > 0 ? document_select(reply.health, &names) : NULL;
    if (unknown != NULL)
        client_fail(&link->client, "there is no GPU \"%.100s\"; give a number, a UUID or a bus id",
                    unknown);
    int status = unknown != NULL ? show_failure(link->client.error, options)
                                 : show_reply(link, &reply, options);
    rpc_reply_free(&reply);
    return status;
}

static bool ask_for_change(struct engine_link *link, enum rpc_command command,
                           const struct buffer *gpus, struct rpc_reply *reply)
{
    struct rpc_request request = {.command = command};
    struct arena arena = {0};
    scalar_array names = gpu_names(&arena, gpus);

    FOR_EACH(name, names)
        *ARRAY_ADD(&arena, &request.names) = name->text;
    /* This waits for a private engine to know its GPUs. */
    ask_for_health(link, reply);
    rpc_reply_free(reply);
    bool changed = link_call(link, &request, reply);
    arena_free(&arena);
    return changed;
}

static int change(struct engine_link *link, const char *verb, const struct health_options *options)
{
    bool clears = strcmp(verb, "clear") == 0;
    struct rpc_reply reply;

    if (!ask_for_change(link, clears ? RPC_HEALTH_CLEAR : RPC_HEALTH_FORGET, &options->gpus,
                        &reply))
        return HEALTH_UNKNOWN;
    unsigned long long count = reply.health_change.count;
    bool is_lost =
        !reply.health_change.saved || (link->is_private && !reply.health->node.has_state_folder);
    /* What a private engine could not save has ended with it. */
    if (!is_lost || !link->is_private) {
        if (!options->json)
            printf("%s %llu GPU%s.\n", clears ? "Cleared" : "Forgot", count, count == 1 ? "" : "s");
        show_reply(link, &reply, options);
    }
    if (is_lost)
        fprintf(stderr, "%s: the change is not saved, since the state folder cannot be written\n",
                link->program);
    rpc_reply_free(&reply);
    return is_lost ? HEALTH_UNKNOWN : 0;
}

static enum parse_outcome check_operands(const char *program, const struct command_line *line,
                                         struct health_options *options)
{
    const char *verb = line->operands[0];

    if (line->operand_count > 0 && strcmp(verb, "clear") != 0 && strcmp(verb, "forget") != 0)
        return flags_fail(program, "there is no \"%.40s\"; give clear, forget or nothing", verb);
    if (options->simulate != NULL && options->socket != NULL &&
        strcmp(options->socket, SOCKET_NONE) != 0)
        return flags_fail(program,
                          "--simulate starts an engine of its own, so it takes no --socket");
    for (size_t i = 1; i < line->operand_count; i++)
        buffer_printf(&options->gpus, "%s%s", options->gpus.data != NULL ? "," : "",
                      line->operands[i]);
    return PARSE_RUN;
}

int health_main(int count, char **arguments)
{
    struct health_options options = {0};
    const struct flag flags[] = {
        GPU_FLAG(&options.gpus),
        JSON_FLAG(&options.json),
        {"rules", NULL, NULL, FLAG_BOOL, &options.rules, NULL,
         "Also list the fields of the rules: read, unsupported or unknown.", 0, 0},
        SOCKET_FLAG(&options.socket),
        STATE_DIR_FLAG(&options.state_dir),
        KMSG_FLAG(&options.kmsg),
        {"simulate", NULL, NULL, FLAG_TEXT, &options.simulate, "SCENARIO",
         "Read simulated GPUs, whether or not an engine is running.", 0, 0},
    };
    struct command_line line = {
        .usage = "warpgauge health [flags] [clear|forget [GPU...]]",
        .summary =
            "Say whether the node's GPUs are well, and list each incident with its evidence and\n"
            "its remedy. With no engine running, it looks for itself.\n\n"
            "`clear` ends the incidents of GPUs that have been mended, except those that the\n"
            "readings still show. `forget` stops expecting GPUs that were removed on purpose.\n\n"
            "Exit status: 0 well, 1 warning, 2 failed, 3 unknown. For clear and forget: 0 done,\n"
            "3 not done.",
        .example = "warpgauge health --simulate demo",
        .flags = flags,
        .flag_count = ARRAY_LEN(flags),
        .max_operands = ARRAY_LEN(line.operands)};
    enum parse_outcome outcome = flags_parse(&line, count, arguments);
    struct engine_link link = {.program = arguments[0], .client.fd = -1};

    if (outcome == PARSE_RUN)
        outcome = check_operands(arguments[0], &line, &options);
    int status = outcome == PARSE_DONE ? 0 : HEALTH_UNKNOWN;
    if (outcome == PARSE_RUN) {
        bool is_open = open_link(&link, &options);
        if (line.operand_count == 0)
            status = check(&link, is_open, &options);
        else if (is_open || link_report_failure(&link))
            status = change(&link, line.operands[0], &options);
        if (is_open)
            link_close(&link);
    }
    buffer_free(&options.gpus);
    return status;
}
