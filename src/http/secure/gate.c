#include "http/secure/gate.h"

#include "base/clock.h"
#include "base/log.h"
#include "http/secure/passwords.h"
#include "http/secure/tls.h"

#include <errno.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/http.h>
#include <stdlib.h>
#include <string.h>

#define REREAD_NS SECOND

struct rules {
    struct web_config *config; /* NULL while there is a mistake */
    struct tls *tls;
};

struct gate {
    const char *path;
    struct rules rules;
    struct buffer applied, seen; /* what the files held when last applied, and when last read */
    struct event *reread;
    bool had_tls, had_users, had_client_ca, had_sans;
    struct passwords *passwords;
    double tokens;
    int64_t tokens_at_ns;
};

static void rules_clear(struct rules *rules)
{
    tls_free(rules->tls);
    web_config_free(rules->config);
    *rules = (struct rules){0};
}

/* Takes the configuration, which may be NULL. */
static bool rules_set(struct rules *rules, struct web_config *config, struct buffer *problem)
{
    rules_clear(rules);
    rules->config = config;
    if (config != NULL && passwords_valid(&config->users, problem) &&
        (!config->tls || (rules->tls = tls_new(config, problem)) != NULL))
        return true;
    rules_clear(rules);
    return false;
}

static bool rules_read(struct rules *rules, const char *path, struct buffer *sources,
                       struct buffer *error)
{
    struct buffer problem = {0};
    bool well = rules_set(rules, web_config_read(path, sources, &problem), &problem);

    if (!well)
        buffer_printf(error, "web configuration %s: %s", path, problem.data);
    buffer_free(&problem);
    return well;
}

bool gate_check(const char *path, struct buffer *error)
{
    struct rules rules = {0};
    struct buffer sources = {0};
    bool well = rules_read(&rules, path, &sources, error);

    rules_clear(&rules);
    buffer_free(&sources);
    return well;
}

/* A file that was emptied or cut short is valid YAML, and must not open the door. */
static bool keeps_protection(struct gate *gate, struct buffer *problem)
{
    const struct web_config *config = gate->rules.config;
    bool has_users = config->users.count > 0;
    bool has_client_ca = config->client_ca != NULL;
    bool has_sans = config->allowed_sans.count > 0;

    if ((gate->had_tls && !config->tls) || (gate->had_users && !has_users) ||
        (gate->had_client_ca && !has_client_ca) || (gate->had_sans && !has_sans)) {
        buffer_add(problem, "removing TLS, the client CA, the last allowed SAN or the last user "
                            "takes a restart");
        return false;
    }
    gate->had_tls = config->tls;
    gate->had_users = has_users;
    gate->had_client_ca = has_client_ca;
    gate->had_sans = has_sans;
    return true;
}

static bool same_bytes(const struct buffer *a, const struct buffer *b)
{
    return a->length == b->length && (a->length == 0 || memcmp(a->data, b->data, a->length) == 0);
}

static void apply(struct gate *gate, struct web_config *config, struct buffer *problem)
{
    if (rules_set(&gate->rules, config, problem) && keeps_protection(gate, problem)) {
        log_info("reloaded the web configuration");
        return;
    }
    rules_clear(&gate->rules);
    log_error("refusing every HTTP client until the web configuration %s is mended: %s", gate->path,
              problem->data);
}

/* A change counts once it has been read twice: a certificate and its key are not written at once.
 */
static void on_reread(int fd, short what, void *argument)
{
    struct gate *gate = argument;
    struct buffer sources = {0};
    struct buffer problem = {0};
    struct web_config *config = web_config_read(gate->path, &sources, &problem);

    (void)fd;
    (void)what;
    buffer_add(&sources, config == NULL ? problem.data : "");
    if (same_bytes(&sources, &gate->seen) && !same_bytes(&sources, &gate->applied)) {
        buffer_clear(&gate->applied);
        buffer_append(&gate->applied, sources.data, sources.length);
        apply(gate, config, &problem);
    } else {
        web_config_free(config);
    }
    buffer_free(&gate->seen);
    gate->seen = sources;
    buffer_free(&problem);
}

struct gate *gate_new(struct event_base *loop, const char *path, void (*on_checked)(void *context),
                      void *context, struct buffer *error)
{
    struct gate *gate = xcalloc(1, sizeof(*gate));
    struct timeval period = clock_timeval(REREAD_NS);

    gate->path = path;
    if (!rules_read(&gate->rules, path, &gate->applied, error) || !keeps_protection(gate, error))
        goto fail;
    gate->tokens = (double)gate->rules.config->burst;
    gate->passwords = passwords_new(loop, on_checked, context);
    gate->reread = event_new(loop, -1, EV_PERSIST, on_reread, gate);
    if (gate->passwords == NULL || gate->reread == NULL || event_add(gate->reread, &period) != 0) {
        buffer_printf(error, "cannot apply the web configuration: %s", strerror(errno));
        goto fail;
    }
    if (!gate->had_tls && !gate->had_users)
        log_warn("the web configuration %s asks for neither TLS nor passwords", path);
    return gate;
fail:
    gate_free(gate);
    return NULL;
}

void gate_free(struct gate *gate)
{
    if (gate == NULL)
        return;
    if (gate->reread != NULL)
        event_free(gate->reread);
    passwords_free(gate->passwords);
    rules_clear(&gate->rules);
    buffer_free(&gate->applied);
    buffer_free(&gate->seen);
    free(gate);
}

struct bufferevent *gate_stream_new(struct gate *gate, struct event_base *loop)
{
    if (gate->rules.config == NULL)
        return NULL;
    return gate->rules.tls != NULL ? tls_stream_new(gate->rules.tls, loop)
                                   : bufferevent_socket_new(loop, -1, 0);
}

static bool take_token(struct gate *gate)
{
    const struct web_config *config = gate->rules.config;
    int64_t now_ns = clock_now_ns();

    if (config->interval_ns == 0)
        return true;
    gate->tokens += (double)(now_ns - gate->tokens_at_ns) / (double)config->interval_ns;
    gate->tokens_at_ns = now_ns;
    if (gate->tokens > (double)config->burst)
        gate->tokens = (double)config->burst;
    if (gate->tokens < 1)
        return false;
    gate->tokens--;
    return true;
}

/* The rate limit comes last, so that strangers cannot use up the scraper's share. */
enum gate_verdict gate_judge(struct gate *gate, struct evhttp_request *request)
{
    const struct web_config *config = gate->rules.config;
    struct evhttp_connection *connection = evhttp_request_get_connection(request);
    const char *authorization =
        evhttp_find_header(evhttp_request_get_input_headers(request), "Authorization");

    /* This ends connections from before a change, and any that libevent fell back to plaintext on.
     */
    if (config == NULL || !tls_owns(gate->rules.tls, evhttp_connection_get_bufferevent(connection)))
        return GATE_HANG_UP;
    enum password_verdict verdict =
        config->users.count > 0 ? passwords_judge(gate->passwords, &config->users, authorization)
                                : PASSWORD_RIGHT;
    if (verdict != PASSWORD_RIGHT)
        return verdict == PASSWORD_UNDECIDED ? GATE_UNDECIDED : GATE_UNAUTHORIZED;
    return take_token(gate) ? GATE_OPEN : GATE_TOO_MANY;
}

const struct web_list *gate_headers(const struct gate *gate)
{
    return &gate->rules.config->headers;
}
