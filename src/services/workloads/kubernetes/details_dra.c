#include "services/workloads/kubernetes/api.h"
#include "services/workloads/kubernetes/details.h"
#include "services/workloads/kubernetes/pod_resources.h"

#include <stdio.h>
#include <string.h>

static bool make_key(const char *pool, const char *device, struct buffer *key)
{
    if (pool == NULL || device == NULL)
        return false;
    buffer_printf(key, "%s/%s", pool, device);
    return true;
}

static bool key_of(const struct claim *claim, struct buffer *key)
{
    return claim->dra != NULL &&
           make_key(claim->dra->of[DRA_POOL_NAME], claim->dra->of[DRA_DEVICE_NAME], key);
}

/* v1beta1 keeps attributes under "basic". A name may carry the driver's domain. */
static const char *attribute(const json_t *device, const char *name)
{
    const json_t *basic = json_object_get(device, "basic");
    const json_t *attributes = json_object_get(basic != NULL ? basic : device, "attributes");
    const json_t *value = json_object_get(attributes, name);
    char qualified[64];

    snprintf(qualified, sizeof(qualified), DRA_DRIVER "/%s", name);
    return api_name_at(value != NULL ? value : json_object_get(attributes, qualified), "string");
}

/* A device without a UUID is not found. */
static void describe(const json_t *device, struct details *out)
{
    const char *type = attribute(device, "type");
    const char *uuid = attribute(device, "uuid");

    details_clear(out);
    if (uuid == NULL)
        return;
    out->found = true;
    out->device = arena_text(&out->arena, uuid);
    if (type != NULL && strcmp(type, "mig") == 0) {
        out->mig_uuid = out->device;
        out->mig_profile = arena_text(&out->arena, attribute(device, "profile"));
    }
}

/* While a pool is being republished, slices of its old generation are still listed. */
static void visit_slice(void *context, const json_t *slice)
{
    const json_t *spec = json_object_get(slice, "spec");
    const json_t *pool = json_object_get(spec, "pool");
    json_int_t generation = json_integer_value(json_object_get(pool, "generation"));
    struct buffer key = {0};
    const json_t *device;
    size_t i;

    json_array_foreach(json_object_get(spec, "devices"), i, device) {
        buffer_clear(&key);
        struct wanted_details *wanted =
            make_key(api_name_at(pool, "name"), api_name_at(device, "name"), &key)
                ? text_map_get(context, key.data)
                : NULL;
        if (wanted == NULL || generation < wanted->generation)
            continue;
        wanted->generation = generation;
        describe(device, &wanted->details);
    }
    buffer_free(&key);
}

static bool fetch(const struct api *api, const struct kubernetes_options *options,
                  const struct text_map *wanted, struct buffer *error)
{
    enum api_outcome outcome = API_NOT_FOUND;

    (void)options;
    for (size_t i = 0; i < ARRAY_LEN(api_dra_versions) && outcome == API_NOT_FOUND; i++) {
        char path[64];
        const struct api_list list = {path, ",spec.driver=" DRA_DRIVER, false, visit_slice,
                                      (void *)wanted};

        snprintf(path, sizeof(path), "/apis/resource.k8s.io/%s/resourceslices",
                 api_dra_versions[i]);
        buffer_clear(error);
        outcome = api_list_on_node(api, &list, error);
    }
    return outcome == API_DONE;
}

const struct detail_source dra_details = {"DRA devices", key_of, fetch, false};
