/* Which DRA claims have admin access. The kubelet lists them like any other. */
#include "services/workloads/kubernetes/api.h"
#include "services/workloads/kubernetes/details.h"
#include "services/workloads/kubernetes/pod_resources.h"

#include <stdlib.h>
#include <string.h>

static bool is_text(const json_t *object, const char *key, const char *expected)
{
    const char *text = api_name_at(object, key);

    return text != NULL && strcmp(text, expected) == 0;
}

static bool key_of(const struct claim *claim, struct buffer *key)
{
    if (claim->dra == NULL)
        return false;
    const char *const *names = claim->dra->of;
    buffer_printf(key, "%s/%s/%s/%s", names[DRA_CLAIM_NAMESPACE], names[DRA_CLAIM_NAME],
                  names[DRA_POOL_NAME], names[DRA_DEVICE_NAME]);
    return true;
}

/* Admin access is given for each device of a claim. One that it was not allocated is not found. */
static struct details describe(const json_t *resource_claim, const struct dra_names *names)
{
    const json_t *allocation =
        json_object_get(json_object_get(resource_claim, "status"), "allocation");
    const json_t *results = json_object_get(json_object_get(allocation, "devices"), "results");
    const json_t *result;
    bool allocated = false, admin = true;
    size_t i;

    json_array_foreach(results, i, result) {
        if (is_text(result, "driver", DRA_DRIVER) &&
            is_text(result, "pool", names->of[DRA_POOL_NAME]) &&
            is_text(result, "device", names->of[DRA_DEVICE_NAME])) {
            allocated = true;
            admin &= json_is_true(json_object_get(result, "adminAccess"));
        }
    }
    return (struct details){.found = allocated, .is_admin = allocated && admin};
}

/* Answers for every wanted device of the claim that it reads. */
static void read_claim(const struct api *api, const struct api_claim *place,
                       const struct text_map *wanted, struct buffer *error)
{
    json_t *resource_claim = api_read_resource_claim(api, place, error);

    FOR_EACH_ENTRY(entry, *wanted) {
        struct wanted_details *device = entry->value;
        const struct dra_names *names = device->claim->dra;
        if (strcmp(names->of[DRA_CLAIM_NAMESPACE], place->space) == 0 &&
            strcmp(names->of[DRA_CLAIM_NAME], place->name) == 0) {
            device->details = describe(resource_claim, names);
            device->was_asked = true;
        }
    }
    json_decref(resource_claim);
}

/* One claim's failure does not end it, since the right to read them may cover one namespace. */
static bool fetch(const struct api *api, const struct kubernetes_options *options,
                  const struct text_map *wanted, struct buffer *error)
{
    int64_t deadline_ns = clock_now_ns() + API_DEADLINE_NS;
    struct buffer later_error = {0};

    (void)options;
    FOR_EACH_ENTRY(entry, *wanted) {
        const struct wanted_details *device = entry->value;
        const struct api_claim place = {device->claim->dra->of[DRA_CLAIM_NAMESPACE],
                                        device->claim->dra->of[DRA_CLAIM_NAME], deadline_ns};

        if (!device->was_asked && clock_now_ns() < deadline_ns)
            read_claim(api, &place, wanted, error->length == 0 ? error : &later_error);
    }
    buffer_free(&later_error);
    return true;
}

const struct detail_source admin_details = {"which DRA claims have admin access", key_of, fetch,
                                            true};

/* Kubernetes makes a pod's name its host name, and puts its namespace beside the token. */
bool claim_is_own(const struct claim *claim, const struct api *api)
{
    struct buffer path = {0}, space = {0};
    const char *own_name = getenv("HOSTNAME");

    if (own_name == NULL || strcmp(claim->pod, own_name) != 0)
        return false;
    buffer_printf(&path, "%s/namespace", api->account_dir);
    bool is_own = buffer_read_file(&space, path.data, NAME_SIZE) == 0 && space.data != NULL &&
                  strcmp(claim->namespace, space.data) == 0;
    buffer_free(&path);
    buffer_free(&space);
    return is_own;
}
