#include "services/workloads/kubernetes/claims.h"

#include "base/clock.h"
#include "base/log.h"
#include "services/workloads/device_id.h"
#include "services/workloads/kubernetes/details.h"
#include "services/workloads/kubernetes/grpc.h"
#include "services/workloads/kubernetes/pod_resources.h"
#include "services/workloads/kubernetes/trouble.h"

#include <poll.h>
#include <stdlib.h>

#define SHORTEST_PERIOD_NS (250 * MS)
#define LONGEST_PERIOD_NS (3 * SECOND)
#define REFRESH_NS (120 * SECOND)

enum {
    PERIODS_UNTIL_STALE = 10
};

/* One kind of details, for the present claims only. */
struct cache {
    const struct detail_source *source;
    json_t *wanted, *known; /* objects with the source's keys */
    int64_t due_ns, retry_ns;
    struct cluster_trouble trouble;
};

struct claims {
    const struct kubernetes_options *options;
    struct api api;
    int64_t period_ns, heard_ns;
    json_t *listed; /* as the kubelet gave them */
    struct buffer subject;
    struct cluster_trouble trouble;
    struct cache caches[3];
    size_t cache_count;
    const struct cache *admin; /* one of them, or NULL */
    bool follows_processes, told_of_unclear_id;
};

static struct cache *add_cache(struct claims *claims, const struct detail_source *source)
{
    struct cache *cache = &claims->caches[claims->cache_count++];

    *cache = (struct cache){.source = source, .wanted = json_object(), .known = json_object()};
    return cache;
}

struct claims *claims_new(const struct serve_options *options, int stop_fd)
{
    struct claims *claims = xcalloc(1, sizeof(*claims));

    claims->options = &options->cluster;
    claims->api = (struct api){options->cluster.account_dir, stop_fd};
    claims->period_ns =
        min_i64(max_i64(options->interval_ns, SHORTEST_PERIOD_NS), LONGEST_PERIOD_NS);
    claims->listed = json_array();
    claims->follows_processes = options->virtual_gpus;
    buffer_printf(&claims->subject, "the kubelet's pods at %s", options->cluster.kubelet_socket);
    if (options->cluster.dra) {
        add_cache(claims, &dra_details);
        claims->admin = add_cache(claims, &admin_details);
    }
    /* On a shared GPU, a pod's processes are found by its UID. */
    if (options->cluster.pod_labels || options->cluster.pod_uid || options->virtual_gpus)
        add_cache(claims, &pod_details);
    return claims;
}

void claims_free(struct claims *claims)
{
    if (claims == NULL)
        return;
    for (size_t i = 0; i < claims->cache_count; i++) {
        json_decref(claims->caches[i].wanted);
        json_decref(claims->caches[i].known);
    }
    json_decref(claims->listed);
    buffer_free(&claims->subject);
    free(claims);
}

int64_t claims_period_ns(const struct claims *claims)
{
    return claims->period_ns;
}

/* A call that was cut short because we are stopping did not fail. */
static bool is_stopping(const struct claims *claims)
{
    return poll(&(struct pollfd){claims->api.stop_fd, POLLIN, 0}, 1, 0) > 0;
}

/* Any change earns a fetch, since a pod can come back under its old name with a new UID. */
static void follow_change(struct cache *cache, const json_t *listed)
{
    json_t *kept = json_object();
    struct buffer key = {0};
    json_t *claim;
    size_t i;

    json_object_clear(cache->wanted);
    json_array_foreach(listed, i, claim) {
        buffer_clear(&key);
        if (cache->source->key_of(claim, &key)) {
            json_object_set(cache->wanted, key.data, claim);
            json_object_set(kept, key.data, json_object_get(cache->known, key.data));
        }
    }
    buffer_free(&key);
    json_decref(cache->known);
    cache->known = kept;
    if (cache->trouble.cause[0] == '\0')
        cache->due_ns = cache->retry_ns = 0;
}

static json_t *list_claims(struct claims *claims)
{
    const struct kubernetes_options *options = claims->options;
    const struct resource_filter filter = {options->resource_names.data, options->dra};
    struct buffer reply = {0};
    struct buffer error = {0};
    json_t *listed = NULL;

    if (grpc_call(options->kubelet_socket, POD_RESOURCES_METHOD, claims->api.stop_fd, &reply,
                  &error))
        listed = pod_resources_parse(&reply, &filter, &error);
    if (!is_stopping(claims))
        trouble_note(&claims->trouble, claims->subject.data, &error);
    buffer_free(&reply);
    buffer_free(&error);
    return listed;
}

/* HAMi is such a plugin: the kubelet picks an id, and HAMi's scheduler then picks any GPU. */
static void tell_of_unclear_id(struct claims *claims)
{
    const json_t *claim;
    size_t i;

    json_array_foreach(claims->listed, i, claim) {
        const char *id = json_string_value(json_object_get(claim, "device"));

        if (claims->told_of_unclear_id || id == NULL || device_id_parse(id, &(struct device_id){0}))
            continue;
        claims->told_of_unclear_id = true;
        log_warn("the pod %s/%s holds the device id %s, which does not say which GPU it uses; such "
                 "pods %s",
                 json_string_value(json_object_get(claim, "namespace")),
                 json_string_value(json_object_get(claim, "pod")), id,
                 claims->follows_processes
                     ? "label only the GPUs on which their processes are seen, which needs hostPID"
                     : "get no label, unless --kubernetes-virtual-gpus finds their processes");
    }
}

bool claims_ask_kubelet(struct claims *claims)
{
    json_t *listed = list_claims(claims);
    int64_t now_ns = clock_now_ns();

    if (listed != NULL) {
        claims->heard_ns = now_ns;
    } else if (json_array_size(claims->listed) > 0 &&
               now_ns - claims->heard_ns > PERIODS_UNTIL_STALE * claims->period_ns) {
        log_warn("the kubelet's last answer is too old, so pod labels are left out");
        listed = json_array();
    }
    if (listed == NULL || json_equal(listed, claims->listed)) {
        json_decref(listed);
        return false;
    }
    json_decref(claims->listed);
    claims->listed = listed;
    tell_of_unclear_id(claims);
    for (size_t i = 0; i < claims->cache_count; i++)
        follow_change(&claims->caches[i], listed);
    return true;
}

/* Up to half as long again, by the clock's low digits, so that a fleet does not ask in step. */
static int64_t spread(int64_t delay_ns)
{
    return delay_ns + delay_ns / 2000 * (clock_now_ns() / 1000 % 1000);
}

static json_t *fetch(const struct claims *claims, const struct cache *cache, struct buffer *error)
{
    json_t *known = cache->source->never_changes ? cache->known : NULL;
    json_t *wanted = json_copy(cache->wanted);
    const char *key;
    const json_t *details;

    json_object_foreach(known, key, details)
        json_object_del(wanted, key);
    json_t *found = cache->source->fetch(&claims->api, claims->options, wanted, error);
    json_object_update(found, known);
    json_decref(wanted);
    return found;
}

static bool refresh(struct claims *claims, struct cache *cache)
{
    struct buffer error = {0};
    json_t *found = fetch(claims, cache, &error);
    bool complete = json_object_size(found) == json_object_size(cache->wanted);
    /* Claims may have been held back for the first attempt, however it went. */
    bool changed = cache->due_ns == 0 || (found != NULL && !json_equal(found, cache->known));

    if (!is_stopping(claims))
        trouble_note(&cache->trouble, cache->source->subject, &error);
    buffer_free(&error);
    if (found != NULL) {
        json_decref(cache->known);
        cache->known = found;
    }
    cache->retry_ns =
        complete ? 0 : min_i64(max_i64(2 * cache->retry_ns, claims->period_ns), REFRESH_NS);
    cache->due_ns = clock_now_ns() + spread(complete ? REFRESH_NS : cache->retry_ns);
    return changed;
}

bool claims_ask_api_server(struct claims *claims, bool even_if_not_due)
{
    bool changed = false;

    for (struct cache *cache = claims->caches; cache < claims->caches + claims->cache_count;
         cache++)
        if (json_object_size(cache->wanted) > 0 &&
            (even_if_not_due || clock_now_ns() >= cache->due_ns))
            changed |= refresh(claims, cache);
    return changed;
}

/* A pod's labels are copied into each of its claims, so they are counted again here. */
static json_t *describe(const struct claims *claims, const json_t *listed, size_t *label_bytes)
{
    json_t *claim = json_deep_copy(listed);
    struct buffer key = {0};

    json_object_set_new(claim, "show_uid", json_boolean(claims->options->pod_uid));
    json_object_set_new(claim, "labels", json_object());
    for (size_t i = 0; i < claims->cache_count; i++) {
        buffer_clear(&key);
        if (!claims->caches[i].source->key_of(listed, &key))
            continue;
        json_t *known = json_copy(json_object_get(claims->caches[i].known, key.data));
        if (!detail_labels_fit(json_object_get(known, "labels"), label_bytes))
            json_object_del(known, "labels");
        json_t *details = json_deep_copy(known);
        json_object_update_recursive(claim, details);
        json_decref(details);
        json_decref(known);
    }
    buffer_free(&key);
    return claim;
}

/*
 * A DRA claim with admin access only watches its devices. Where the API server does not say, only
 * our own pod's claims are taken for such. A new claim waits until the server has been asked.
 */
static bool holds_its_device(const struct claims *claims, const json_t *claim)
{
    const json_t *admin = json_object_get(claim, "admin");

    if (json_object_get(claim, "device") == NULL)
        return false;
    if (json_object_get(claim, "dra") == NULL)
        return true;
    if (admin != NULL)
        return json_is_false(admin);
    return claims->admin->due_ns != 0 && !claim_is_own(claim, &claims->api);
}

json_t *claims_describe(const struct claims *claims)
{
    json_t *all = json_array();
    const json_t *listed;
    size_t i, label_bytes = 0;

    json_array_foreach(claims->listed, i, listed) {
        json_t *claim = describe(claims, listed, &label_bytes);

        if (holds_its_device(claims, claim))
            json_array_append(all, claim);
        json_decref(claim);
    }
    if (label_bytes > MAX_LABELS_MIB * MIB)
        log_warn("some claims' pod labels are left out: all together take more than %d MiB",
                 MAX_LABELS_MIB);
    return all;
}
