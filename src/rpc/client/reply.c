#include "rpc/client/reply.h"

enum {
    MAX_REPLY_MIB = 64,
    MAX_REPLY_VALUES = 2000000,
};

bool reply_fits(struct client *client, struct reply_size *size, const char *piece, size_t length)
{
    size->bytes += length;
    if (size->bytes > MAX_REPLY_MIB * MIB)
        client_fail(client, "the reply is over %d MiB", MAX_REPLY_MIB);
    else if (json_counter_add(&size->values, piece, length) > MAX_REPLY_VALUES)
        client_fail(client, "the reply holds more than %d values", MAX_REPLY_VALUES);
    else
        return true;
    return false;
}

json_t *reply_accept(struct client *client, json_t *parsed)
{
    const json_t *ok = json_object_get(parsed, "ok");
    const char *error = json_string_value(json_object_get(parsed, "error"));
    const char *code = json_string_value(json_object_get(parsed, "code"));

    client->refused = json_is_false(ok);
    TEXT_COPY(client->code, client->refused && code != NULL ? code : "");
    if (json_is_true(ok))
        return parsed;
    if (client->refused)
        client_fail(client, "%s", error != NULL ? error : "the engine refused the request");
    else
        client_fail(client, "what answers on the socket is not a warpgauge engine");
    json_decref(parsed);
    return NULL;
}

void reply_note_hang_up(struct client *client)
{
    client_fail(client, "the engine closed the connection");
    client->hung_up = true;
}
