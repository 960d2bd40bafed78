#include "codec/protocol.h"

#include "base/json_size.h"
#include "codec/commands.h"

#include <string.h>

enum {
    REPLY_FORMAT = 1,
    MAX_REQUEST_VALUES = 2048, /* a watch of every field on every GPU has 900 */
};
#define OTHER_VERSION "the engine is of another version; restart it."

const char *rpc_command_name(enum rpc_command command)
{
    return command_formats[command].name;
}

void rpc_write_request(const struct rpc_request *request, struct buffer *out)
{
    const struct command_format *format = &command_formats[request->command];
    json_t *json = json_pack("{ss}", "command", format->name);

    json_object_update_new(json, schema_encode(format->request, request));
    json_append(json, JSON_COMPACT, out);
    buffer_add(out, "\n");
}

static enum rpc_command find_command(const json_t *json, struct buffer *error)
{
    const char *name = json_string_value(json_object_get(json, "command"));

    for (enum rpc_command command = 0; name != NULL && command < RPC_COMMAND_COUNT; command++) {
        if (strcmp(name, command_formats[command].name) == 0)
            return command;
    }
    buffer_add(error, "a request is a JSON object whose \"command\" is one of ");
    for (enum rpc_command command = 0; command < RPC_COMMAND_COUNT; command++)
        buffer_printf(error, "%s%s", command == 0 ? "" : ", ", command_formats[command].name);
    return RPC_COMMAND_COUNT;
}

static bool decode_request(json_t *json, struct arena *arena, struct rpc_request *out,
                           struct buffer *error)
{
    struct decoder decoder = {.arena = arena, .strict = true};
    const struct command_format *format = &command_formats[out->command];

    json_object_del(json, "command");
    bool fits = schema_decode(format->request, json, out, &decoder);
    if (!fits && decoder.key[0] == '\0')
        buffer_printf(error, "%s ", format->name);
    decoder_end(&decoder, error);
    return fits;
}

bool rpc_read_request(const char *line, size_t length, struct arena *arena, struct rpc_request *out,
                      struct buffer *error)
{
    json_error_t mistake;

    *out = (struct rpc_request){.command = RPC_COMMAND_COUNT};
    if (json_count_values(line, length) > MAX_REQUEST_VALUES) {
        buffer_printf(error, "a request may hold %d values at most", MAX_REQUEST_VALUES);
        return false;
    }
    json_t *json = json_loadb(line, length, JSON_REJECT_DUPLICATES | JSON_DECODE_ANY, &mistake);
    if (json == NULL) {
        buffer_printf(error, "the request is not JSON: %s", mistake.text);
        return false;
    }
    out->command = find_command(json, error);
    bool fits = out->command != RPC_COMMAND_COUNT && decode_request(json, arena, out, error);
    json_decref(json);
    return fits;
}

static json_t *encode_code(const struct member *member, const void *value)
{
    (void)member;
    return json_string(refusal_code_name(*(const enum refusal_code *)value));
}

static bool decode_code(const struct member *member, const json_t *json, void *value,
                        struct decoder *decoder)
{
    (void)member;
    (void)decoder;
    for (enum refusal_code code = CODE_NONE; json_is_string(json) && code < CODE_COUNT; code++) {
        if (strcmp(json_string_value(json), refusal_code_name(code)) == 0)
            *(enum refusal_code *)value = code;
    }
    return true;
}

static const struct value_type type_code = {encode_code, decode_code, "a code",
                                            "codes",     true,        true};

/* clang-format off */
static const struct schema envelope_schema = SCHEMA(
    {VALUE(struct rpc_reply, ok), .required = true},
    {VALUE(struct rpc_reply, push), .omit = true},
    {VALUE(struct rpc_reply, error), .omit = true},
    {CUSTOM(struct rpc_reply, code, &type_code), .omit = true},
    {VALUE(struct rpc_reply, warning), .omit = true});
/* clang-format on */

static json_t *encode_reply(enum rpc_command command, const struct rpc_reply *reply)
{
    json_t *json = json_pack("{si}", "version", REPLY_FORMAT);

    json_object_update_new(json, schema_encode(&envelope_schema, reply));
    if (reply->ok)
        json_object_update_new(json, schema_encode(command_formats[command].reply, reply));
    return json;
}

void rpc_write_reply(enum rpc_command command, const struct rpc_reply *reply, struct buffer *out)
{
    json_append(encode_reply(command, reply), JSON_COMPACT | JSON_REAL_PRECISION(15), out);
    buffer_add(out, "\n");
}

void rpc_print_reply(enum rpc_command command, const struct rpc_reply *reply, FILE *to)
{
    json_print(encode_reply(command, reply), to);
}

/* Release 0.1.0 gives no version. It refuses a newer command or key as if that were a mistake. */
static void blame_version(struct rpc_reply *refusal)
{
    refusal->error =
        arena_printf(&refusal->arena, OTHER_VERSION " It refused with: %s", refusal->error);
}

enum rpc_line rpc_read_reply(enum rpc_command command, const char *line, size_t length,
                             struct rpc_reply *out, struct buffer *error)
{
    struct decoder decoder = {.arena = &out->arena};
    json_t *json = json_loadb(line, length, 0, NULL);
    enum rpc_line result = RPC_LINE_UNFIT;

    if (!schema_decode(&envelope_schema, json, out, &decoder)) {
        buffer_add(error, "what answers on the socket is not a warpgauge engine");
        buffer_free(&decoder.problem);
    } else if (out->push && command != RPC_STREAM) {
        result = RPC_LINE_SKIPPED;
    } else if (!out->ok || schema_decode(command_formats[command].reply, json, out, &decoder)) {
        result = RPC_LINE_REPLY;
        if (!out->ok && (out->code == CODE_NONE || out->code == CODE_INVALID) &&
            json_object_get(json, "version") == NULL)
            blame_version(out);
    } else {
        buffer_add(error, OTHER_VERSION " In its reply, ");
        decoder_end(&decoder, error);
    }
    json_decref(json);
    return result;
}
