#include "http/secure/passwords.h"

#include <crypt.h>
#include <event2/event.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/random.h>
#include <unistd.h>

#define BCRYPT_DIGITS "./ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"

enum {
    HASH_LENGTH = 60,
    HASH_PREFIX_LENGTH = 7, /* "$2y$10$" */
    MIN_COST = 4,
    MAX_COST = 16,
    MAX_LOGIN_BYTES = 384, /* "user:password" */
};

/* Stands for a user, a password and a hash together, so a changed hash forgets the verdict. */
struct digest {
    unsigned char bytes[32];
};

struct login_attempt {
    char login[MAX_LOGIN_BYTES + 1];
    char hash[HASH_LENGTH + 1];
    bool user_exists, right;
    struct digest digest;
};

struct passwords {
    unsigned char secret[32];
    struct digest right[WEB_MAX_ITEMS], last_wrong;
    size_t right_count; /* ever; the oldest is overwritten */

    bool busy; /* then the attempt belongs to the thread */
    pthread_t thread;
    struct login_attempt attempt;
    int done_fd;
    struct event *done;
    void (*on_checked)(void *context);
    void *context;
};

/* 0 unless it is a bcrypt hash. */
static long cost_of(const char *hash)
{
    bool well =
        strlen(hash) == HASH_LENGTH && strncmp(hash, "$2", 2) == 0 &&
        strchr("aby", hash[2]) != NULL && hash[3] == '$' && strspn(hash + 4, "0123456789") == 2 &&
        hash[6] == '$' &&
        strspn(hash + HASH_PREFIX_LENGTH, BCRYPT_DIGITS) == HASH_LENGTH - HASH_PREFIX_LENGTH;

    return well ? strtol(hash + 4, NULL, 10) : 0;
}

bool passwords_valid(const struct web_list *users, struct buffer *error)
{
    for (size_t i = 0; i < users->count; i++) {
        const struct web_item *user = &users->items[i];
        if (strchr(user->name, ':') != NULL) {
            buffer_add(error, "a name in basic_auth_users cannot hold a colon");
            return false;
        }
        if (cost_of(user->value) < MIN_COST || cost_of(user->value) > MAX_COST) {
            buffer_printf(error,
                          "the password of %.64s must be a bcrypt hash with a cost from %d to %d, "
                          "as `htpasswd -nBC 10 NAME` makes",
                          user->name, MIN_COST, MAX_COST);
            return false;
        }
    }
    return true;
}

static bool decode(const char *authorization, char login[MAX_LOGIN_BYTES + 1])
{
    if (authorization == NULL || strncasecmp(authorization, "Basic ", strlen("Basic ")) != 0)
        return false;
    const char *code = authorization + strlen("Basic ");
    size_t length = strlen(code);
    if (length < 4 || length > (size_t)MAX_LOGIN_BYTES / 3 * 4)
        return false;
    int size = EVP_DecodeBlock((unsigned char *)login, (const unsigned char *)code, (int)length);
    size -= (code[length - 1] == '=') + (code[length - 2] == '=');
    return size > 0 && strlen(login) == (size_t)size && strchr(login, ':') != NULL;
}

/* An unknown user is checked against the costliest hash, so that time does not give names away. */
static void choose_hash(struct login_attempt *attempt, const struct web_list *users)
{
    size_t length = strcspn(attempt->login, ":");
    const char *costliest = users->items[0].value;
    const char *own = NULL;

    for (size_t i = 0; i < users->count; i++) {
        const struct web_item *user = &users->items[i];
        if (cost_of(user->value) > cost_of(costliest))
            costliest = user->value;
        if (strlen(user->name) == length && CRYPTO_memcmp(user->name, attempt->login, length) == 0)
            own = user->value;
    }
    attempt->user_exists = own != NULL;
    TEXT_COPY(attempt->hash, own != NULL ? own : costliest);
}

static bool make_digest(const struct passwords *passwords, struct login_attempt *attempt)
{
    unsigned char text[sizeof(attempt->login) + sizeof(attempt->hash) + 1];

    memcpy(text, attempt->login, sizeof(attempt->login));
    memcpy(text + sizeof(attempt->login), attempt->hash, sizeof(attempt->hash));
    text[sizeof(text) - 1] = attempt->user_exists;
    return HMAC(EVP_sha256(), passwords->secret, sizeof(passwords->secret), text, sizeof(text),
                attempt->digest.bytes, NULL) != NULL;
}

static bool same(const struct digest *a, const struct digest *b)
{
    return CRYPTO_memcmp(a, b, sizeof(*a)) == 0;
}

static void *check(void *argument)
{
    struct passwords *passwords = argument;
    struct login_attempt *attempt = &passwords->attempt;
    struct crypt_data scratch = {0};
    const char *hash =
        crypt_rn(strchr(attempt->login, ':') + 1, attempt->hash, &scratch, sizeof(scratch));

    attempt->right = hash != NULL && CRYPTO_memcmp(hash, attempt->hash, HASH_LENGTH) == 0 &&
                     attempt->user_exists;
    eventfd_write(passwords->done_fd, 1);
    return NULL;
}

static void on_done(int fd, short what, void *argument)
{
    struct passwords *passwords = argument;

    (void)what;
    eventfd_read(fd, &(eventfd_t){0});
    pthread_join(passwords->thread, NULL);
    passwords->busy = false;
    if (passwords->attempt.right)
        passwords->right[passwords->right_count++ % WEB_MAX_ITEMS] = passwords->attempt.digest;
    else
        passwords->last_wrong = passwords->attempt.digest;
    explicit_bzero(&passwords->attempt, sizeof(passwords->attempt));
    passwords->on_checked(passwords->context);
}

enum password_verdict passwords_judge(struct passwords *passwords, const struct web_list *users,
                                      const char *authorization)
{
    struct login_attempt attempt = {0};

    if (!decode(authorization, attempt.login))
        return PASSWORD_WRONG;
    choose_hash(&attempt, users);
    if (!make_digest(passwords, &attempt) || same(&attempt.digest, &passwords->last_wrong))
        return PASSWORD_WRONG;
    for (size_t i = 0; i < passwords->right_count && i < WEB_MAX_ITEMS; i++)
        if (same(&attempt.digest, &passwords->right[i]))
            return PASSWORD_RIGHT;
    if (!passwords->busy) {
        passwords->attempt = attempt;
        passwords->busy = pthread_create(&passwords->thread, NULL, check, passwords) == 0;
    }
    return passwords->busy ? PASSWORD_UNDECIDED : PASSWORD_WRONG;
}

struct passwords *passwords_new(struct event_base *loop, void (*on_checked)(void *context),
                                void *context)
{
    struct passwords *passwords = xcalloc(1, sizeof(*passwords));

    passwords->on_checked = on_checked;
    passwords->context = context;
    passwords->done_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (passwords->done_fd >= 0 && getentropy(passwords->secret, sizeof(passwords->secret)) == 0)
        passwords->done =
            event_new(loop, passwords->done_fd, EV_READ | EV_PERSIST, on_done, passwords);
    if (passwords->done != NULL && event_add(passwords->done, NULL) == 0)
        return passwords;
    passwords_free(passwords);
    return NULL;
}

void passwords_free(struct passwords *passwords)
{
    if (passwords == NULL)
        return;
    if (passwords->busy)
        pthread_join(passwords->thread, NULL);
    if (passwords->done != NULL)
        event_free(passwords->done);
    if (passwords->done_fd >= 0)
        close(passwords->done_fd);
    free(passwords);
}
