/* Certificates and keys from PEM text. The caller frees them; NULL comes with *error. */
#pragma once

#include "base/buffer.h"

#include <openssl/x509.h>

/* At least one, and none damaged. `what` names the text in the error. */
STACK_OF(X509) * pem_certificates(const char *pem, const char *what, struct buffer *error);
EVP_PKEY *pem_private_key(const char *pem, struct buffer *error);
