#include "services/workloads/container_runtime.h"

#include "base/clock.h"
#include "base/socket.h"
#include "base/text_map.h"
#include "services/workloads/background.h"
#include "services/workloads/container_replies.h"
#include "services/workloads/http_get.h"
#include "services/workloads/trouble.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define SHORTEST_PERIOD_NS (250 * MS)
#define LONGEST_PERIOD_NS (3 * SECOND)
#define PATIENCE_NS (5 * SECOND)

enum {
    PERIODS_UNTIL_STALE = 10,
    MAX_NAMED_DEVICES = 8192, /* by all containers together */
    SHORT_ID_LENGTH = 12,
};

struct runtime_failure {
    const char *reason; /* public; NULL if nothing has failed */
    struct buffer text;
};

/* A container's devices cannot change, so its settings are read once. */
struct known_container {
    char name[CONTAINER_TEXT_SIZE]; /* as last listed */
    struct container settings;
    struct arena arena;
    bool is_inspected;
    struct runtime_failure failure; /* of the last attempt at that */
    int64_t retry_ns;
};

struct container_runtime {
    const char *socket_path;
    int64_t period_ns;
    void (*take)(void *context, struct claim_set *claims);
    void *context;
    struct background *thread;
    struct claim_set *news;

    /* The thread's own. */
    int stop_fd;
    struct text_map known; /* of struct known_container, by id */
    int64_t heard_ns;
    struct logged_trouble trouble;
};

/* Gives the HTTP status, or 0. Anything but 200 is a failure. */
static int ask(const struct container_runtime *runtime, const char *path, struct buffer *reply,
               struct runtime_failure *failure)
{
    struct http_get get = {.path = path,
                           .accept = "application/json",
                           .deadline_ns = clock_now_ns() + PATIENCE_NS,
                           .stop_fd = runtime->stop_fd,
                           .body = reply};
    int fd = unix_connect(runtime->socket_path);

    if (fd < 0) {
        failure->reason = errno == EACCES || errno == EPERM ? "no_permission" : "unreachable";
        buffer_printf(&failure->text, "cannot connect: %s", strerror(errno));
        return 0;
    }
    http_get_over(&get, fd, &failure->text);
    if (get.status == 0) {
        failure->reason = get.too_large || get.malformed ? "bad_reply" : "no_reply";
    } else if (get.status != 200) {
        failure->reason = get.status == 401 || get.status == 403 ? "no_permission" : "bad_reply";
        buffer_printf(&failure->text, "HTTP status %d", get.status);
    }
    return get.status;
}

static void forget_containers(struct text_map *known)
{
    FOR_EACH_ENTRY(entry, *known) {
        struct known_container *container = entry->value;
        arena_free(&container->arena);
        buffer_free(&container->failure.text);
    }
    text_map_free(known);
}

static void follow_list(struct container_runtime *runtime, container_array listed)
{
    struct text_map known = {0};

    FOR_EACH(item, listed) {
        if (text_map_get(&known, item->id) != NULL)
            continue;
        struct known_container *now = text_map_put(&known, item->id, sizeof(*now));
        struct known_container *before = text_map_get(&runtime->known, item->id);
        if (before != NULL) {
            *now = *before;
            *before = (struct known_container){0};
        }
        TEXT_COPY(now->name, item->name);
    }
    forget_containers(&runtime->known);
    runtime->known = known;
    runtime->heard_ns = clock_now_ns();
}

static void list_containers(struct container_runtime *runtime, struct runtime_failure *failure)
{
    struct buffer reply = {0};
    struct arena arena = {0};
    container_array listed = {0};

    if (ask(runtime, "/containers/json", &reply, failure) == 200) {
        if (container_list_read(&reply, &arena, &listed, &failure->text))
            follow_list(runtime, listed);
        else
            failure->reason = "bad_reply";
    }
    arena_free(&arena);
    buffer_free(&reply);
}

static void inspect(const struct container_runtime *runtime, const char *id,
                    struct known_container *container)
{
    struct runtime_failure *failure = &container->failure;
    struct buffer path = {0}, reply = {0};
    struct container settings = {0};

    buffer_clear(&failure->text);
    buffer_printf(&failure->text, "container %.*s: ", SHORT_ID_LENGTH, id);
    buffer_printf(&path, "/containers/%s/json", id);
    failure->reason = "bad_reply";
    int status = ask(runtime, path.data, &reply, failure);
    container->is_inspected = status == 200 && container_settings_read(&reply, &container->arena,
                                                                       &settings, &failure->text);
    /* One that has ended since the list was made is no trouble. */
    if (container->is_inspected || status == 404)
        failure->reason = NULL;
    if (container->is_inspected)
        container->settings = settings;
    else
        arena_free(&container->arena);
    container->retry_ns = clock_now_ns() + PERIODS_UNTIL_STALE * runtime->period_ns;
    buffer_free(&path);
    buffer_free(&reply);
}

/* What does not fit in one period waits for the next. New containers come before those that hang.
 */
static void inspect_containers(struct container_runtime *runtime)
{
    int64_t end_ns = clock_now_ns() + runtime->period_ns;

    for (int again = 0; again <= 1; again++) {
        FOR_EACH_ENTRY(entry, runtime->known) {
            struct known_container *container = entry->value;
            int64_t now_ns = clock_now_ns();
            if (!container->is_inspected && (again || container->retry_ns == 0) &&
                now_ns >= container->retry_ns && now_ns < end_ns &&
                !background_is_stopping(runtime->stop_fd, 0))
                inspect(runtime, entry->key, container);
        }
    }
}

/* Each container has a claim with no device, by which its processes find it. */
static void add_claims(struct claim_set *claims, const char *id,
                       const struct known_container *container, bool with_devices)
{
    char short_id[SHORT_ID_LENGTH + 1];
    const char *name = container->name[0] != '\0' ? container->name : container->settings.name;
    struct claim claim = {
        .container = name[0] != '\0' ? name : short_id, .uid = id, .is_of_runtime = true};

    TEXT_COPY(short_id, id);
    claim_set_add(claims, &claim);
    for (size_t i = 0; with_devices && i < container->settings.devices.count; i++) {
        claim.device = container->settings.devices.items[i];
        claim_set_add(claims, &claim);
    }
}

/* If there is no failure yet, it becomes that of the first container that has one. */
static struct claim_set *describe(const struct container_runtime *runtime,
                                  struct runtime_failure *failure)
{
    struct claim_set *claims = claim_set_new();
    size_t named = 0;

    FOR_EACH_ENTRY(entry, runtime->known) {
        const struct known_container *container = entry->value;
        named += container->settings.devices.count;
        add_claims(claims, entry->key, container, named <= MAX_NAMED_DEVICES);
        if (failure->reason == NULL && container->failure.reason != NULL) {
            failure->reason = container->failure.reason;
            buffer_add(&failure->text, container->failure.text.data);
        }
    }
    if (failure->reason == NULL && named > MAX_NAMED_DEVICES) {
        failure->reason = "bad_reply";
        buffer_printf(&failure->text, "they name more than %d devices in all", MAX_NAMED_DEVICES);
    }
    if (failure->reason != NULL)
        claim_set_add(claims, &(struct claim){.failure = failure->reason});
    return claims;
}

static void ask_runtime(struct container_runtime *runtime, const char *subject)
{
    struct runtime_failure failure = {0};

    list_containers(runtime, &failure);
    if (failure.reason == NULL)
        inspect_containers(runtime);
    else if (clock_now_ns() - runtime->heard_ns > PERIODS_UNTIL_STALE * runtime->period_ns)
        forget_containers(&runtime->known);
    if (!background_is_stopping(runtime->stop_fd, 0)) {
        struct claim_set *claims = describe(runtime, &failure);
        trouble_note(&runtime->trouble, subject, &failure.text);
        background_lock(runtime->thread);
        claim_set_release(runtime->news);
        runtime->news = claims;
        background_unlock(runtime->thread);
        background_announce(runtime->thread);
    }
    buffer_free(&failure.text);
}

static void run(void *context, int stop_fd)
{
    struct container_runtime *runtime = context;
    struct buffer subject = {0};

    runtime->stop_fd = stop_fd;
    buffer_printf(&subject, "the containers at %s", runtime->socket_path);
    do
        ask_runtime(runtime, subject.data);
    while (!background_is_stopping(stop_fd, runtime->period_ns));
    forget_containers(&runtime->known);
    buffer_free(&subject);
}

static void on_news(void *context)
{
    struct container_runtime *runtime = context;

    background_lock(runtime->thread);
    struct claim_set *claims = runtime->news;
    runtime->news = NULL;
    background_unlock(runtime->thread);
    if (claims != NULL)
        runtime->take(runtime->context, claims);
}

struct container_runtime *
container_runtime_new(struct event_base *loop, const char *socket_path, int64_t interval_ns,
                      void (*take)(void *context, struct claim_set *claims), void *context)
{
    struct container_runtime *runtime = xcalloc(1, sizeof(*runtime));

    *runtime = (struct container_runtime){
        .socket_path = socket_path,
        .period_ns = min_i64(max_i64(interval_ns, SHORTEST_PERIOD_NS), LONGEST_PERIOD_NS),
        .take = take,
        .context = context};
    runtime->thread = background_new(
        loop, (struct background_work){"the container runtime", run, on_news, runtime});
    return runtime;
}

void container_runtime_free(struct container_runtime *runtime)
{
    if (runtime == NULL)
        return;
    background_free(runtime->thread);
    claim_set_release(runtime->news);
    free(runtime);
}
