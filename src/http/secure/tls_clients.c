#include "http/secure/tls_clients.h"

#include "http/secure/tls_pem.h"

#include <arpa/inet.h>
#include <openssl/x509v3.h>
#include <string.h>

#define REQUIRED (SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT)

static const struct policy {
    const char *name;
    int mode;
    bool verifies;
} policies[] = {
    {"NoClientCert", SSL_VERIFY_NONE, false},
    {"RequestClientCert", SSL_VERIFY_PEER, false},
    {"RequireAnyClientCert", REQUIRED, false},
    {"RequireClientCert", REQUIRED, false}, /* its older name */
    {"VerifyClientCertIfGiven", SSL_VERIFY_PEER, true},
    {"RequireAndVerifyClientCert", REQUIRED, true},
};

static bool name_is(const GENERAL_NAME *name, const char *allowed)
{
    int type = 0;
    const ASN1_STRING *value = GENERAL_NAME_get0_value(name, &type);
    unsigned char address[sizeof(struct in6_addr)];
    const void *wanted = allowed;
    size_t length = strlen(allowed);

    if (type == GEN_IPADD) {
        bool v6 = strchr(allowed, ':') != NULL;
        if (inet_pton(v6 ? AF_INET6 : AF_INET, allowed, address) != 1)
            return false;
        wanted = address;
        length = v6 ? sizeof(struct in6_addr) : sizeof(struct in_addr);
    } else if (type != GEN_DNS && type != GEN_EMAIL && type != GEN_URI) {
        return false;
    }
    return (size_t)ASN1_STRING_length(value) == length &&
           memcmp(ASN1_STRING_get0_data(value), wanted, length) == 0;
}

static bool has_allowed_name(const X509 *certificate, const struct web_list *allowed)
{
    GENERAL_NAMES *names = X509_get_ext_d2i(certificate, NID_subject_alt_name, NULL, NULL);
    bool found = false;

    for (int i = 0; i < sk_GENERAL_NAME_num(names); i++)
        for (size_t j = 0; j < allowed->count; j++)
            found |= name_is(sk_GENERAL_NAME_value(names, i), allowed->items[j].value);
    GENERAL_NAMES_free(names);
    return found;
}

static int verify(X509_STORE_CTX *store, void *allowed_names)
{
    const struct web_list *allowed = allowed_names;
    X509_VERIFY_PARAM *rules = X509_STORE_CTX_get0_param(store);

    /* Allowing old versions of TLS must not allow weak certificates too. */
    if (X509_VERIFY_PARAM_get_auth_level(rules) < 1)
        X509_VERIFY_PARAM_set_auth_level(rules, 1);
    /* As in Go, an intermediate among the authorities is trusted without its root. */
    X509_VERIFY_PARAM_set_flags(rules, X509_V_FLAG_PARTIAL_CHAIN);
    if (allowed == NULL || X509_verify_cert(store) != 1)
        return 0;
    if (allowed->count == 0 || has_allowed_name(X509_STORE_CTX_get0_cert(store), allowed))
        return 1;
    X509_STORE_CTX_set_error(store, X509_V_ERR_CERT_REJECTED);
    return 0;
}

static int accept_any(X509_STORE_CTX *store, void *unused)
{
    (void)store;
    (void)unused;
    return 1;
}

static bool trust(SSL_CTX *context, const char *pem, struct buffer *error)
{
    STACK_OF(X509) *authorities = pem_certificates(pem, "the client CA", error);
    bool well = authorities != NULL;

    for (int i = 0; well && i < sk_X509_num(authorities); i++) {
        X509 *authority = sk_X509_value(authorities, i);
        well = X509_STORE_add_cert(SSL_CTX_get_cert_store(context), authority) == 1 &&
               SSL_CTX_add_client_CA(context, authority) == 1;
        if (!well)
            buffer_add(error, "the client CA cannot be used");
    }
    sk_X509_pop_free(authorities, X509_free);
    return well;
}

static const char *problem_with(const struct policy *policy, const struct web_config *config)
{
    if (policy == NULL)
        return "client_auth_type must be NoClientCert, RequestClientCert, RequireAnyClientCert, "
               "VerifyClientCertIfGiven or RequireAndVerifyClientCert";
    if (policy->verifies && config->client_ca == NULL)
        return "this client_auth_type needs client_ca_file or client_ca";
    if (policy->mode == SSL_VERIFY_NONE && config->client_ca != NULL)
        return "a client CA has no effect without client_auth_type: RequireAndVerifyClientCert";
    if (!policy->verifies && config->allowed_sans.count > 0)
        return "anyone could forge client_allowed_sans without client_auth_type: "
               "RequireAndVerifyClientCert";
    return NULL;
}

bool tls_set_clients(SSL_CTX *context, const struct web_config *config, struct buffer *error)
{
    const struct policy *policy = config->client_auth_type == NULL ? &policies[0] : NULL;

    for (size_t i = 0; policy == NULL && i < ARRAY_LEN(policies); i++)
        if (strcmp(policies[i].name, config->client_auth_type) == 0)
            policy = &policies[i];
    const char *problem = problem_with(policy, config);
    if (problem != NULL) {
        buffer_add(error, problem);
        return false;
    }
    SSL_CTX_set_verify(context, config->allowed_sans.count > 0 ? REQUIRED : policy->mode, NULL);
    SSL_CTX_set_cert_verify_callback(context, policy->verifies ? verify : accept_any,
                                     (void *)&config->allowed_sans);
    return config->client_ca == NULL || trust(context, config->client_ca, error);
}

void tls_forget_clients(SSL_CTX *context)
{
    SSL_CTX_set_cert_verify_callback(context, verify, NULL);
}
