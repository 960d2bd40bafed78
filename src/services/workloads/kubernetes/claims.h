/* Who holds which GPU: the kubelet's answer joined with the API server's. Its calls block. */
#pragma once

#include "config/serve_options.h"
#include "services/workloads/claims.h"

struct claims;

/* A blocked call ends when stop_fd is readable. */
struct claims *claims_new(const struct serve_options *options, int stop_fd);
void claims_free(struct claims *claims); /* accepts NULL */

int64_t claims_period_ns(const struct claims *claims); /* how often to ask */

/* Each says whether the claims changed. The API server is asked only when that is due. */
bool claims_ask_kubelet(struct claims *claims);
bool claims_ask_api_server(struct claims *claims, bool even_if_not_due);

/* The caller owns it, and it shares nothing with `claims`. */
struct claim_set *claims_describe(const struct claims *claims);
