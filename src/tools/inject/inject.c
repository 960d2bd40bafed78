/* inject: adding, clearing and listing faults. The engine judges each fault. */
#include "codec/protocol.h"
#include "inject/fault_table.h"
#include "tools/common/commands.h"
#include "tools/common/connect.h"
#include "tools/inject/fault_format.h"

#include <inttypes.h>
#include <string.h>

enum {
    UNSET = -1
};

struct inject_options {
    const char *socket, *call, *until;
    struct buffer gpus;
    int64_t code, count, field, instance, after_ns, duration_ns, delay_ns;
    bool lock, json;
};

static bool describes_fault(const struct inject_options *options)
{
    return options->call != NULL || options->until != NULL || options->code != UNSET ||
           options->count != UNSET || options->field != UNSET || options->instance != UNSET ||
           options->after_ns != UNSET || options->duration_ns != UNSET ||
           options->delay_ns != UNSET || options->lock;
}

static void write_fault(const char *kind, const struct inject_options *options, struct buffer *out)
{
    const struct fault_keys keys = {
        .kind = kind,
        .call = options->call,
        .until = options->until,
        .code = integer_if(options->code != UNSET, options->code),
        .count = integer_if(options->count != UNSET, options->count),
        .field = integer_if(options->field != UNSET, options->field),
        .instance = integer_if(options->instance != UNSET, options->instance),
        .after = real_if(options->after_ns != UNSET, to_seconds(options->after_ns)),
        .seconds = real_if(options->duration_ns != UNSET, to_seconds(options->duration_ns)),
        .delay = real_if(options->delay_ns != UNSET, to_seconds(options->delay_ns)),
        .lock = options->lock};

    codec_write(&fault_keys_schema, &keys, out);
}

static const char *text_or_all(const char *text)
{
    return text[0] != '\0' ? text : "all";
}

static void print_reply(enum rpc_command command, const struct rpc_reply *reply, bool json)
{
    if (json) {
        rpc_print_reply(command, reply, stdout);
    } else if (command != RPC_LIST_FAULTS) {
        puts(command == RPC_CLEAR_FAULTS ? "Cleared." : "Injected.");
    } else {
        printf("%-11s %-6s %7s  %-40s  %s\n", "KIND", "ACTIVE", "FIRED", "GPU", "CALL");
        FOR_EACH(fault, reply->faults)
            printf("%-11s %-6s %7" PRId64 "  %-40s  %s\n", fault->kind,
                   fault->active ? "yes" : "no", fault->fired, text_or_all(fault->uuid),
                   text_or_all(fault->call));
    }
}

static bool run(const char *program, const char *word, const struct inject_options *options)
{
    enum rpc_command command = strcmp(word, "list") == 0    ? RPC_LIST_FAULTS
                               : strcmp(word, "clear") == 0 ? RPC_CLEAR_FAULTS
                                                            : RPC_INJECT;
    struct engine_link link;
    struct buffer fault = {0};
    struct arena arena = {0};
    struct rpc_reply reply = {0};

    if (command != RPC_INJECT && describes_fault(options)) {
        flags_fail(program, "%s takes none of the flags that describe a fault", word);
        return false;
    }
    if (command == RPC_LIST_FAULTS && options->gpus.length > 0) {
        flags_fail(program, "list takes no --gpu");
        return false;
    }
    if (!link_open_running(&link, program, options->socket))
        return false;
    write_fault(word, options, &fault);
    struct rpc_request request = {
        .command = command, .gpus = gpu_names(&arena, &options->gpus), .fault = fault.data};
    bool answered = link_call(&link, &request, &reply);
    link_close(&link);
    if (answered)
        print_reply(command, &reply, options->json);
    rpc_reply_free(&reply);
    arena_free(&arena);
    buffer_free(&fault);
    return answered;
}

static enum parse_outcome parse(int count, char **arguments, struct inject_options *options,
                                const char **word)
{
    const struct flag flags[] = {
        GPU_FLAG(&options->gpus),
        {"call", NULL, NULL, FLAG_TEXT, &options->call, "NAME",
         "The one NVML, CUDA or CUPTI function to hit (default: all).", 0, 0},
        {"code", NULL, NULL, FLAG_INTEGER, &options->code, "N", "The Xid or error code.", 1, 0},
        {"count", NULL, NULL, FLAG_INTEGER, &options->count, "N",
         "How many calls to hit, or Xids to send.", 1, 0},
        {"after", NULL, NULL, FLAG_DURATION, &options->after_ns, "DURATION",
         "How long until it begins.", 0, 0},
        {"for", NULL, NULL, FLAG_DURATION, &options->duration_ns, "DURATION",
         "How long it lasts (default: for good).", 0, 0},
        {"until", NULL, NULL, FLAG_TEXT, &options->until, "session|worker|cleared",
         "What cures it: a new session, a new worker, or only `inject clear`.", 0, 0},
        {"lock", NULL, NULL, FLAG_BOOL, &options->lock, NULL,
         "A hung or slow call also blocks its process's other calls to that library.", 0, 0},
        {"delay", NULL, NULL, FLAG_DURATION, &options->delay_ns, "DURATION",
         "How long each slow call takes (default 1s).", 0, 0},
        {"field", NULL, NULL, FLAG_INTEGER, &options->field, "N",
         "Fail only the batches of field values that ask for this NVML field id.", 1, 0},
        {"instance", NULL, NULL, FLAG_INTEGER, &options->instance, "N",
         "The id of the MIG GPU instance that the Xid names (default: none).", 0, 255},
        SOCKET_FLAG(&options->socket),
        JSON_FLAG(&options->json),
    };
    struct buffer summary = {0};

    buffer_add(&summary, "Add, clear or list faults in an engine started with --allow-injection.\n"
                         "They alter what the driver's libraries answer, never a GPU.\n\nKinds:\n");
    fault_kinds_describe(&summary);
    summary.data[summary.length - 1] = '\0';

    struct command_line line = {.usage = "warpgauge inject KIND|clear|list [flags]",
                                .summary = summary.data,
                                .example = "warpgauge inject xid --gpu 0 --code 31",
                                .flags = flags,
                                .flag_count = ARRAY_LEN(flags),
                                .max_operands = 1};
    enum parse_outcome outcome = flags_parse(&line, count, arguments);
    buffer_free(&summary);
    *word = line.operand_count > 0 ? line.operands[0] : "";
    if (outcome == PARSE_RUN && line.operand_count == 0)
        return flags_fail(arguments[0], "give a kind of fault, or clear or list");
    return outcome;
}

int inject_main(int count, char **arguments)
{
    struct inject_options options = {.code = UNSET,
                                     .count = UNSET,
                                     .field = UNSET,
                                     .instance = UNSET,
                                     .after_ns = UNSET,
                                     .duration_ns = UNSET,
                                     .delay_ns = UNSET};
    const char *word;
    enum parse_outcome outcome = parse(count, arguments, &options, &word);
    bool succeeded =
        outcome == PARSE_RUN ? run(arguments[0], word, &options) : outcome == PARSE_DONE;

    buffer_free(&options.gpus);
    return succeeded ? 0 : 1;
}
