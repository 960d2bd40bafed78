/* How a host engine gets the control socket from an exporter that stands in for it. */
#pragma once

#include "config/serve_options.h"
#include "rpc/client/client.h"
#include "rpc/server/listener.h"

/* Whether the engine on this connection would give way. It changes nothing. */
bool hand_over_is_possible(struct client *client, const struct serve_options *options);

/* Opens the listener, after asking whoever is there to leave. It blocks. */
bool hand_over_claim(struct listener *listener, const struct serve_options *options);
