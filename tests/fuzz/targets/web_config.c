/* The text of a web configuration, up to the settings of OpenSSL. It opens no file that it names.
 */
#include "fuzz.h"
#include "http/secure/passwords.h"
#include "http/secure/tls_clients.h"
#include "http/secure/tls_protocol.h"

#include <crypt.h>
#include <string.h>

static void check_list(const struct web_list *list, bool named)
{
    REQUIRE(list->count <= WEB_MAX_ITEMS);
    for (size_t i = 0; i < list->count; i++) {
        REQUIRE(list->items[i].value[0] != '\0' && (list->items[i].name != NULL) == named);
        for (size_t earlier = 0; named && earlier < i; earlier++)
            REQUIRE(strcmp(list->items[i].name, list->items[earlier].name) != 0);
    }
}

static void check_users(const struct web_list *users)
{
    struct buffer error = {0};
    bool valid = passwords_valid(users, &error);

    REQUIRE(valid == (error.length == 0));
    for (size_t i = 0; valid && i < users->count; i++) {
        const char *hash = users->items[i].value;
        REQUIRE(crypt_checksalt(hash) == CRYPT_SALT_OK);
        REQUIRE(strncmp(hash + 4, "04", 2) >= 0 && strncmp(hash + 4, "16", 2) <= 0);
    }
    buffer_free(&error);
}

static void check_tls(const struct web_config *config)
{
    SSL_CTX *context = SSL_CTX_new(TLS_server_method());
    struct buffer error = {0};
    bool well =
        tls_set_protocol(context, config, &error) && tls_set_clients(context, config, &error);

    REQUIRE(well == (error.length == 0));
    if (well) {
        long oldest = SSL_CTX_get_min_proto_version(context);
        int mode = SSL_CTX_get_verify_mode(context);
        REQUIRE(oldest >= (config->min_version != NULL ? TLS1_VERSION : TLS1_2_VERSION));
        REQUIRE(oldest <= SSL_CTX_get_max_proto_version(context));
        REQUIRE(config->client_ca == NULL || (mode & SSL_VERIFY_PEER) != 0);
        REQUIRE(config->allowed_sans.count == 0 ||
                (config->client_ca != NULL && (mode & SSL_VERIFY_FAIL_IF_NO_PEER_CERT) != 0));
    }
    SSL_CTX_free(context);
    buffer_free(&error);
}

static void check_config(const struct web_config *config)
{
    check_list(&config->allowed_sans, false);
    check_list(&config->ciphers, false);
    check_list(&config->curves, false);
    check_list(&config->headers, true);
    check_list(&config->users, true);
    for (size_t i = 0; i < config->headers.count; i++)
        REQUIRE(!strpbrk(config->headers.items[i].name, ": \r\n") &&
                !strpbrk(config->headers.items[i].value, "\r\n"));
    REQUIRE(config->interval_ns >= 0 && (config->interval_ns > 0) == (config->burst > 0));
    check_users(&config->users);
    if (config->tls)
        check_tls(config);
    else
        REQUIRE(!config->cert && !config->cert_file && !config->key && !config->key_file &&
                !config->client_ca && !config->client_ca_file && !config->client_auth_type &&
                config->allowed_sans.count == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct buffer text = {0};
    struct buffer error = {0};

    buffer_append(&text, data, size);
    struct web_config *config = web_config_parse(&text, &error);
    REQUIRE((config != NULL) == (error.length == 0));
    if (config != NULL)
        check_config(config);
    else
        REQUIRE(error.length < 768); /* it must fit a line of the log */
    web_config_free(config);
    buffer_free(&text);
    buffer_free(&error);
    return 0;
}
