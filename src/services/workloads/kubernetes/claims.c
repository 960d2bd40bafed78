#include "services/workloads/kubernetes/claims.h"

#include "base/clock.h"
#include "base/log.h"
#include "services/workloads/background.h"
#include "services/workloads/device_id.h"
#include "services/workloads/kubernetes/api.h"
#include "services/workloads/kubernetes/details.h"
#include "services/workloads/kubernetes/grpc.h"
#include "services/workloads/kubernetes/pod_resources.h"
#include "services/workloads/trouble.h"

#include <stdlib.h>

#define SHORTEST_PERIOD_NS (250 * MS)
#define LONGEST_PERIOD_NS (3 * SECOND)
#define REFRESH_NS (120 * SECOND)

enum {
    PERIODS_UNTIL_STALE = 10
};

/* In the order in which they are fetched. */
enum {
    CACHE_DRA,
    CACHE_ADMIN,
    CACHE_PODS,
    CACHE_COUNT
};

/* One kind of details, for the present claims only. */
struct cache {
    const struct detail_source *source; /* NULL if the options need no such details */
    struct text_map wanted;             /* of struct wanted_details, by the source's keys */
    int64_t due_ns, retry_ns;
    struct logged_trouble trouble;
};

struct claims {
    const struct kubernetes_options *options;
    struct api api;
    int64_t period_ns, heard_ns;
    struct claim_set *listed; /* as the kubelet gave them */
    struct buffer subject;
    struct logged_trouble trouble;
    struct cache caches[CACHE_COUNT];
    bool follows_processes, told_of_unclear_id;
};

struct claims *claims_new(const struct serve_options *options, int stop_fd)
{
    struct claims *claims = xcalloc(1, sizeof(*claims));

    claims->options = &options->cluster;
    claims->api = (struct api){options->cluster.account_dir, stop_fd};
    claims->period_ns =
        min_i64(max_i64(options->interval_ns, SHORTEST_PERIOD_NS), LONGEST_PERIOD_NS);
    claims->listed = claim_set_new();
    claims->follows_processes = options->virtual_gpus;
    buffer_printf(&claims->subject, "the kubelet's pods at %s", options->cluster.kubelet_socket);
    if (options->cluster.dra) {
        claims->caches[CACHE_DRA].source = &dra_details;
        claims->caches[CACHE_ADMIN].source = &admin_details;
    }
    /* On a shared GPU, a pod's processes are found by its UID. */
    if (options->cluster.pod_labels || options->cluster.pod_uid || options->virtual_gpus)
        claims->caches[CACHE_PODS].source = &pod_details;
    return claims;
}

static void free_wanted(struct text_map *map)
{
    FOR_EACH_ENTRY(entry, *map)
        details_clear(&((struct wanted_details *)entry->value)->details);
    text_map_free(map);
}

void claims_free(struct claims *claims)
{
    if (claims == NULL)
        return;
    for (size_t i = 0; i < CACHE_COUNT; i++)
        free_wanted(&claims->caches[i].wanted);
    claim_set_release(claims->listed);
    buffer_free(&claims->subject);
    free(claims);
}

int64_t claims_period_ns(const struct claims *claims)
{
    return claims->period_ns;
}

static void swap_details(struct wanted_details *a, struct wanted_details *b)
{
    struct details details = a->details;

    a->details = b->details;
    b->details = details;
}

/* Any change earns a fetch, since a pod can come back under its old name with a new UID. */
static void follow_change(struct cache *cache, const struct claim_set *listed)
{
    struct text_map wanted = {0};
    struct buffer key = {0};

    FOR_EACH(claim, *listed) {
        buffer_clear(&key);
        if (cache->source == NULL || !cache->source->key_of(claim, &key))
            continue;
        struct wanted_details *now = text_map_put(&wanted, key.data, sizeof(*now));
        struct wanted_details *before = text_map_get(&cache->wanted, key.data);
        if (now->claim == NULL && before != NULL)
            swap_details(now, before);
        now->claim = claim;
    }
    buffer_free(&key);
    free_wanted(&cache->wanted);
    cache->wanted = wanted;
    if (cache->trouble.cause[0] == '\0')
        cache->due_ns = cache->retry_ns = 0;
}

static struct claim_set *list_claims(struct claims *claims)
{
    const struct kubernetes_options *options = claims->options;
    const struct resource_filter filter = {options->resource_names.data, options->dra};
    struct buffer reply = {0};
    struct buffer error = {0};
    struct claim_set *listed = NULL;

    if (grpc_call(options->kubelet_socket, POD_RESOURCES_METHOD, claims->api.stop_fd, &reply,
                  &error))
        listed = pod_resources_parse(&reply, &filter, &error);
    if (!background_is_stopping(claims->api.stop_fd, 0))
        trouble_note(&claims->trouble, claims->subject.data, &error);
    buffer_free(&reply);
    buffer_free(&error);
    return listed;
}

/* HAMi is such a plugin: the kubelet picks an id, and HAMi's scheduler then picks any GPU. */
static void tell_of_unclear_id(struct claims *claims)
{
    FOR_EACH(claim, *claims->listed) {
        if (claims->told_of_unclear_id || claim->dra != NULL ||
            device_id_parse(claim->device, &(struct device_id){0}))
            continue;
        claims->told_of_unclear_id = true;
        log_warn("the pod %s/%s holds the device id %s, which does not say which GPU it uses; such "
                 "pods %s",
                 claim->namespace, claim->pod, claim->device,
                 claims->follows_processes
                     ? "label only the GPUs on which their processes are seen, which needs hostPID"
                     : "get no label, unless --kubernetes-virtual-gpus finds their processes");
    }
}

bool claims_ask_kubelet(struct claims *claims)
{
    struct claim_set *listed = list_claims(claims);
    int64_t now_ns = clock_now_ns();

    if (listed != NULL) {
        claims->heard_ns = now_ns;
    } else if (claims->listed->count > 0 &&
               now_ns - claims->heard_ns > PERIODS_UNTIL_STALE * claims->period_ns) {
        log_warn("the kubelet's last answer is too old, so pod labels are left out");
        listed = claim_set_new();
    }
    if (listed == NULL || claim_set_equal(listed, claims->listed)) {
        claim_set_release(listed);
        return false;
    }
    claim_set_release(claims->listed);
    claims->listed = listed;
    tell_of_unclear_id(claims);
    for (size_t i = 0; i < CACHE_COUNT; i++)
        follow_change(&claims->caches[i], listed);
    return true;
}

/* Up to half as long again, by the clock's low digits, so that a fleet does not ask in step. */
static int64_t spread(int64_t delay_ns)
{
    return delay_ns + delay_ns / 2000 * (clock_now_ns() / 1000 % 1000);
}

static struct text_map keys_to_fetch(const struct cache *cache)
{
    struct text_map keys = {0};

    FOR_EACH_ENTRY(entry, cache->wanted) {
        const struct wanted_details *known = entry->value;
        if (!cache->source->never_changes || !known->details.found) {
            struct wanted_details *asked = text_map_put(&keys, entry->key, sizeof(*asked));
            asked->claim = known->claim;
        }
    }
    return keys;
}

static bool refresh(struct claims *claims, struct cache *cache)
{
    struct buffer error = {0};
    struct text_map fetched = keys_to_fetch(cache);
    bool answered = cache->source->fetch(&claims->api, claims->options, &fetched, &error);
    bool complete = answered;
    /* Claims may have been held back for the first attempt, however it went. */
    bool changed = cache->due_ns == 0;

    if (!background_is_stopping(claims->api.stop_fd, 0))
        trouble_note(&cache->trouble, cache->source->subject, &error);
    buffer_free(&error);
    for (const struct text_entry *entry = fetched.first; answered && entry != NULL;
         entry = entry->next) {
        struct wanted_details *now = entry->value,
                              *known = text_map_get(&cache->wanted, entry->key);
        complete &= now->details.found;
        changed |= !details_equal(&now->details, &known->details);
        swap_details(now, known);
    }
    free_wanted(&fetched);
    cache->retry_ns =
        complete ? 0 : min_i64(max_i64(2 * cache->retry_ns, claims->period_ns), REFRESH_NS);
    cache->due_ns = clock_now_ns() + spread(complete ? REFRESH_NS : cache->retry_ns);
    return changed;
}

bool claims_ask_api_server(struct claims *claims, bool even_if_not_due)
{
    bool changed = false;

    for (struct cache *cache = claims->caches; cache < claims->caches + CACHE_COUNT; cache++)
        if (cache->wanted.count > 0 && (even_if_not_due || clock_now_ns() >= cache->due_ns))
            changed |= refresh(claims, cache);
    return changed;
}

/* Nothing is found for a claim that needs no such details, or with no such cache. */
static const struct details *details_of(const struct cache *cache, const struct claim *claim)
{
    static const struct details none;
    const struct wanted_details *known = NULL;
    struct buffer key = {0};

    if (cache->source != NULL && cache->source->key_of(claim, &key))
        known = text_map_get(&cache->wanted, key.data);
    buffer_free(&key);
    return known != NULL ? &known->details : &none;
}

/*
 * A DRA claim with admin access only watches its devices. Where the API server does not say, only
 * our own pod's claims are taken for such. A new claim waits until the server has been asked.
 */
static bool holds_its_device(const struct claims *claims, const struct claim *claim)
{
    const struct cache *cache = &claims->caches[CACHE_ADMIN];
    const struct details *access = details_of(cache, claim);

    if (access->found)
        return !access->is_admin;
    return cache->due_ns != 0 && !claim_is_own(claim, &claims->api);
}

/* A pod's labels are copied into each of its claims, so they are counted again here. */
static void describe(const struct claims *claims, struct claim claim, size_t *label_bytes,
                     struct claim_set *out)
{
    const struct details *pod = details_of(&claims->caches[CACHE_PODS], &claim);
    const struct details *device = details_of(&claims->caches[CACHE_DRA], &claim);
    struct dra_names dra;

    claim.show_uid = claims->options->pod_uid;
    claim.uid = pod->uid;
    if (detail_labels_fit(pod->label_bytes, label_bytes))
        claim.labels = pod->labels;
    if (claim.dra != NULL) {
        if (!device->found || !holds_its_device(claims, &claim))
            return;
        dra = *claim.dra;
        dra.of[DRA_MIG_DEVICE_UUID] = device->mig_uuid;
        dra.of[DRA_MIG_PROFILE] = device->mig_profile;
        claim.dra = &dra;
        claim.device = device->device;
    }
    claim_set_add(out, &claim);
}

struct claim_set *claims_describe(const struct claims *claims)
{
    struct claim_set *all = claim_set_new();
    size_t label_bytes = 0;

    FOR_EACH(claim, *claims->listed)
        describe(claims, *claim, &label_bytes, all);
    if (label_bytes > MAX_LABELS_MIB * MIB)
        log_warn("some claims' pod labels are left out: all together take more than %d MiB",
                 MAX_LABELS_MIB);
    return all;
}
