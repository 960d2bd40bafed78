/* What every kind of connection makes of the engine's replies. Failures go into the client. */
#pragma once

#include "base/json_size.h"
#include "rpc/client/client.h"

/* Zeroed at the start of each reply. */
struct reply_size {
    size_t bytes;
    struct json_counter values;
};

/* Counts one more piece. False once the reply is past a limit. */
bool reply_fits(struct client *client, struct reply_size *size, const char *piece, size_t length);

/* Takes over what was parsed, or NULL, and returns it unless it is a refusal or no reply at all. */
json_t *reply_accept(struct client *client, json_t *parsed);

void reply_note_hang_up(struct client *client);
