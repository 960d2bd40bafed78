#include "http/secure/tls_pem.h"

#include <openssl/err.h>
#include <openssl/pem.h>

/* Given a passphrase, OpenSSL does not ask the terminal for one. */
static char no_passphrase[] = "";

STACK_OF(X509) * pem_certificates(const char *pem, const char *what, struct buffer *error)
{
    STACK_OF(X509) *all = sk_X509_new_null();
    BIO *input = BIO_new_mem_buf(pem, -1);
    X509 *next = NULL;

    ERR_clear_error();
    do
        next = input != NULL ? PEM_read_bio_X509(input, NULL, NULL, no_passphrase) : NULL;
    while (next != NULL && sk_X509_push(all, next) > 0);
    X509_free(next);
    BIO_free(input);
    if (sk_X509_num(all) > 0 && ERR_GET_REASON(ERR_peek_last_error()) == PEM_R_NO_START_LINE) {
        ERR_clear_error();
        return all;
    }
    buffer_printf(error, "%s is damaged or not in PEM form", what);
    sk_X509_pop_free(all, X509_free);
    return NULL;
}

EVP_PKEY *pem_private_key(const char *pem, struct buffer *error)
{
    BIO *input = BIO_new_mem_buf(pem, -1);
    EVP_PKEY *key =
        input != NULL ? PEM_read_bio_PrivateKey(input, NULL, NULL, no_passphrase) : NULL;

    BIO_free(input);
    if (key == NULL)
        buffer_add(error, "the key is damaged, encrypted or not in PEM form");
    return key;
}
