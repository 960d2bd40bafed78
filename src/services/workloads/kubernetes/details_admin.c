/* Which DRA claims have admin access. The kubelet lists them like any other. */
#include "services/workloads/kubernetes/details.h"
#include "services/workloads/kubernetes/pod_resources.h"

#include <stdlib.h>
#include <string.h>

static const char *dra_text(const json_t *claim, const char *key)
{
    const char *text = detail_text(json_object_get(json_object_get(claim, "dra"), key));

    return text != NULL ? text : "";
}

static bool is_text(const json_t *object, const char *key, const char *expected)
{
    const char *text = detail_text(json_object_get(object, key));

    return text != NULL && expected != NULL && strcmp(text, expected) == 0;
}

static bool key_of(const json_t *claim, struct buffer *key)
{
    if (json_object_get(claim, "dra") == NULL)
        return false;
    buffer_printf(key, "%s/%s/%s/%s", dra_text(claim, "dra_claim_namespace"),
                  dra_text(claim, "dra_claim_name"), dra_text(claim, "dra_pool_name"),
                  dra_text(claim, "dra_device_name"));
    return true;
}

/* Admin access is given for each device of a claim. NULL if this one is not allocated to it. */
static json_t *describe(const json_t *resource_claim, const json_t *claim)
{
    const json_t *allocation =
        json_object_get(json_object_get(resource_claim, "status"), "allocation");
    const json_t *results = json_object_get(json_object_get(allocation, "devices"), "results");
    const json_t *result;
    bool allocated = false, admin = true;
    size_t i;

    json_array_foreach(results, i, result) {
        if (is_text(result, "driver", DRA_DRIVER) &&
            is_text(result, "pool", dra_text(claim, "dra_pool_name")) &&
            is_text(result, "device", dra_text(claim, "dra_device_name"))) {
            allocated = true;
            admin &= json_is_true(json_object_get(result, "adminAccess"));
        }
    }
    return allocated ? json_pack("{sb}", "admin", admin) : NULL;
}

/* Takes from `wanted` every device of the claim that it reads. */
static void read_claim(const struct api *api, const struct api_claim *place, json_t *wanted,
                       json_t *found, struct buffer *error)
{
    json_t *resource_claim = api_read_resource_claim(api, place, error);
    const char *key;
    const json_t *claim;
    void *next;

    json_object_foreach_safe(wanted, next, key, claim)
    {
        if (strcmp(dra_text(claim, "dra_claim_namespace"), place->space) == 0 &&
            strcmp(dra_text(claim, "dra_claim_name"), place->name) == 0) {
            json_object_set_new(found, key, describe(resource_claim, claim));
            json_object_del(wanted, key);
        }
    }
    json_decref(resource_claim);
}

/* One claim's failure does not end it, since the right to read them may cover one namespace. */
static json_t *fetch(const struct api *api, const struct kubernetes_options *options,
                     const json_t *wanted, struct buffer *error)
{
    int64_t deadline_ns = clock_now_ns() + API_DEADLINE_NS;
    json_t *unread = json_copy((json_t *)wanted), *found = json_object();
    struct buffer later_error = {0};

    (void)options;
    while (json_object_size(unread) > 0 && clock_now_ns() < deadline_ns) {
        const json_t *claim = json_object_iter_value(json_object_iter(unread));
        const struct api_claim place = {dra_text(claim, "dra_claim_namespace"),
                                        dra_text(claim, "dra_claim_name"), deadline_ns};

        read_claim(api, &place, unread, found, error->length == 0 ? error : &later_error);
    }
    buffer_free(&later_error);
    json_decref(unread);
    return found;
}

const struct detail_source admin_details = {"which DRA claims have admin access", key_of, fetch,
                                            true};

/* Kubernetes makes a pod's name its host name, and puts its namespace beside the token. */
bool claim_is_own(const json_t *claim, const struct api *api)
{
    struct buffer path = {0}, space = {0};

    if (!is_text(claim, "pod", getenv("HOSTNAME")))
        return false;
    buffer_printf(&path, "%s/namespace", api->account_dir);
    bool is_own = buffer_read_file(&space, path.data, NAME_SIZE) == 0 &&
                  is_text(claim, "namespace", space.data);
    buffer_free(&path);
    buffer_free(&space);
    return is_own;
}
