/* inject: adding, clearing and listing faults. The engine judges each fault. */
#include "codec/json_text.h"
#include "inject/fault_table.h"
#include "tools/common/commands.h"
#include "tools/common/connect.h"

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

/* The keys that the flags give. */
static json_t *fault_keys(const struct inject_options *options)
{
    json_t *fault = json_object();

    if (options->call != NULL)
        json_object_set_new(fault, "call", json_text(options->call));
    if (options->until != NULL)
        json_object_set_new(fault, "until", json_text(options->until));
    if (options->code != UNSET)
        json_object_set_new(fault, "code", json_integer(options->code));
    if (options->count != UNSET)
        json_object_set_new(fault, "count", json_integer(options->count));
    if (options->after_ns != UNSET)
        json_object_set_new(fault, "after", json_real(to_seconds(options->after_ns)));
    if (options->duration_ns != UNSET)
        json_object_set_new(fault, "seconds", json_real(to_seconds(options->duration_ns)));
    if (options->delay_ns != UNSET)
        json_object_set_new(fault, "delay", json_real(to_seconds(options->delay_ns)));
    if (options->field != UNSET)
        json_object_set_new(fault, "field", json_integer(options->field));
    if (options->instance != UNSET)
        json_object_set_new(fault, "instance", json_integer(options->instance));
    if (options->lock)
        json_object_set_new(fault, "lock", json_true());
    return fault;
}

/* NULL, after printing why, if the flags do not suit the word. */
static json_t *build_request(const char *program, const char *word,
                             const struct inject_options *options)
{
    json_t *fault = fault_keys(options);
    bool lists = strcmp(word, "list") == 0;

    if (!lists && strcmp(word, "clear") != 0) {
        json_t *request = request_new("inject", &options->gpus);
        json_object_set_new(fault, "kind", json_text(word));
        json_object_set_new(request, "fault", fault);
        return request;
    }
    size_t key_count = json_object_size(fault);
    json_decref(fault);
    if (key_count == 0)
        return request_new(lists ? "list_faults" : "clear_faults", &options->gpus);
    flags_fail(program, "%s takes none of the flags that describe a fault", word);
    return NULL;
}

static const char *text_or_all(const json_t *fault, const char *key)
{
    const char *text = json_string_value(json_object_get(fault, key));

    return text != NULL ? text : "all";
}

static void print_faults(const json_t *faults)
{
    printf("%-11s %-6s %7s  %-40s  %s\n", "KIND", "ACTIVE", "FIRED", "GPU", "CALL");
    for (size_t i = 0; i < json_array_size(faults); i++) {
        const json_t *fault = json_array_get(faults, i);
        printf("%-11s %-6s %7lld  %-40s  %s\n", text_or_all(fault, "kind"),
               json_is_true(json_object_get(fault, "active")) ? "yes" : "no",
               json_integer_value(json_object_get(fault, "fired")), text_or_all(fault, "uuid"),
               text_or_all(fault, "call"));
    }
}

static bool run(const char *program, const char *word, const struct inject_options *options)
{
    json_t *request = build_request(program, word, options);
    struct engine_link link;

    if (request == NULL || !link_open_running(&link, program, options->socket)) {
        json_decref(request);
        return false;
    }
    json_t *reply = link_call_json(&link, request);
    link_close(&link);
    if (reply == NULL)
        return false;
    if (options->json)
        print_json(reply, stdout);
    else if (strcmp(word, "list") == 0)
        print_faults(json_object_get(reply, "faults"));
    else
        puts(strcmp(word, "clear") == 0 ? "Cleared." : "Injected.");
    json_decref(reply);
    return true;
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
