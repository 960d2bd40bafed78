#include "services/workloads/kubernetes/details.h"
#include "services/workloads/kubernetes/pod_resources.h"

#include <stdio.h>
#include <string.h>

struct claim_search {
    const json_t *wanted;
    json_t *found;
    json_t *generations; /* by the same keys */
};

static const char *text_at(const json_t *object, const char *key)
{
    return detail_text(json_object_get(object, key));
}

static bool make_key(const char *pool, const char *device, struct buffer *key)
{
    if (pool == NULL || device == NULL)
        return false;
    buffer_printf(key, "%s/%s", pool, device);
    return true;
}

static bool key_of(const json_t *claim, struct buffer *key)
{
    const json_t *dra = json_object_get(claim, "dra");

    return make_key(text_at(dra, "dra_pool_name"), text_at(dra, "dra_device_name"), key);
}

/* v1beta1 keeps attributes under "basic". A name may carry the driver's domain. */
static const char *attribute(const json_t *device, const char *name)
{
    const json_t *basic = json_object_get(device, "basic");
    const json_t *attributes = json_object_get(basic != NULL ? basic : device, "attributes");
    const json_t *value = json_object_get(attributes, name);
    char qualified[64];

    snprintf(qualified, sizeof(qualified), DRA_DRIVER "/%s", name);
    return text_at(value != NULL ? value : json_object_get(attributes, qualified), "string");
}

/* NULL for a device without a UUID. */
static json_t *describe(const json_t *device)
{
    const char *type = attribute(device, "type");
    const char *uuid = attribute(device, "uuid");

    if (type == NULL || strcmp(type, "mig") != 0)
        return json_pack("{ss}", "device", uuid);
    return json_pack("{ss s{ss ss*}}", "device", uuid, "dra", "dra_mig_device_uuid", uuid,
                     "dra_mig_profile", attribute(device, "profile"));
}

/* While a pool is being republished, slices of its old generation are still listed. */
static void visit_slice(void *context, const json_t *slice)
{
    const struct claim_search *search = context;
    const json_t *spec = json_object_get(slice, "spec");
    const json_t *pool = json_object_get(spec, "pool");
    json_int_t generation = json_integer_value(json_object_get(pool, "generation"));
    struct buffer key = {0};
    const json_t *device;
    size_t i;

    json_array_foreach(json_object_get(spec, "devices"), i, device) {
        buffer_clear(&key);
        if (!make_key(text_at(pool, "name"), text_at(device, "name"), &key) ||
            json_object_get(search->wanted, key.data) == NULL ||
            generation < json_integer_value(json_object_get(search->generations, key.data)))
            continue;
        json_object_set_new(search->generations, key.data, json_integer(generation));
        if (json_object_set_new(search->found, key.data, describe(device)) != 0)
            json_object_del(search->found, key.data);
    }
    buffer_free(&key);
}

static json_t *fetch(const struct api *api, const struct kubernetes_options *options,
                     const json_t *wanted, struct buffer *error)
{
    struct claim_search search = {wanted, json_object(), json_object()};
    enum api_outcome outcome = API_NOT_FOUND;

    (void)options;
    for (size_t i = 0; i < ARRAY_LEN(api_dra_versions) && outcome == API_NOT_FOUND; i++) {
        char path[64];
        const struct api_list list = {path, ",spec.driver=" DRA_DRIVER, false, visit_slice,
                                      &search};

        snprintf(path, sizeof(path), "/apis/resource.k8s.io/%s/resourceslices",
                 api_dra_versions[i]);
        buffer_clear(error);
        outcome = api_list_on_node(api, &list, error);
    }
    json_decref(search.generations);
    if (outcome == API_DONE)
        return search.found;
    json_decref(search.found);
    return NULL;
}

const struct detail_source dra_details = {"DRA devices", key_of, fetch, false};
