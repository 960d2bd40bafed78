/* Versions, cipher suites and curves, under the names that Go gives them. */
#pragma once

#include "http/secure/web_config.h"

#include <openssl/ssl.h>

bool tls_set_protocol(SSL_CTX *context, const struct web_config *config, struct buffer *error);
