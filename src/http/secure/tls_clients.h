/* Client certificates: whether one is asked for, who may have signed it and whom it may name. */
#pragma once

#include "http/secure/web_config.h"

#include <openssl/ssl.h>

bool tls_set_clients(SSL_CTX *context, const struct web_config *config, struct buffer *error);

/* Call before the configuration is freed. Handshakes under way then fail to verify. */
void tls_forget_clients(SSL_CTX *context);
