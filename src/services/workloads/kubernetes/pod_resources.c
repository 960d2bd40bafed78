#include "services/workloads/kubernetes/pod_resources.h"

#include "base/text.h"
#include "base/text_map.h"
#include "services/workloads/device_id.h"
#include "services/workloads/kubernetes/protobuf.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_CLAIMS = 8192,
    MAX_CLAIMS_MIB = 4, /* as JSON, in which each claim repeats its pod's names */
};

/* Field numbers of k8s.io/kubelet/pkg/apis/podresources/v1. */
enum {
    RESPONSE_PODS = 1,
    POD_NAME = 1,
    POD_NAMESPACE = 2,
    POD_CONTAINERS = 3,
    CONTAINER_NAME = 1,
    CONTAINER_DEVICES = 2,
    CONTAINER_DYNAMIC = 5,
    DEVICES_RESOURCE = 1,
    DEVICES_IDS = 2,
    DYNAMIC_CLAIM_NAME = 2,
    DYNAMIC_CLAIM_NAMESPACE = 3,
    DYNAMIC_RESOURCES = 4,
    RESOURCE_DRIVER = 2,
    RESOURCE_POOL = 3,
    RESOURCE_DEVICE = 4,
};

struct walk {
    const struct resource_filter *filter;
    struct claim_set *claims;
    struct text_map other_ids; /* of the container being read: a `char *` for each device's name */
    size_t bytes;
    bool broken;
    char pod[NAME_SIZE], space[NAME_SIZE], container[NAME_SIZE];
};

static void read_name(struct protobuf message, uint64_t number, char to[NAME_SIZE])
{
    protobuf_text(protobuf_last(message, number), to, NAME_SIZE);
}

static bool is_listed(const char *list, const char *name)
{
    while (list != NULL && *(list += strspn(list, ", ")) != '\0') {
        size_t length = strcspn(list, ", ");

        if (length == strlen(name) && strncmp(list, name, length) == 0)
            return true;
        list += length;
    }
    return false;
}

static bool is_gpu(const struct resource_filter *filter, const char *resource)
{
    return strcmp(resource, "nvidia.com/gpu") == 0 ||
           strcmp(resource, "nvidia.com/gpu.shared") == 0 ||
           strncmp(resource, "nvidia.com/mig-", strlen("nvidia.com/mig-")) == 0 ||
           is_listed(filter->more_names, resource);
}

static bool is_utf8(const struct claim *claim)
{
    bool is = text_is_utf8(claim->device) && text_is_utf8(claim->pod) &&
              text_is_utf8(claim->namespace) && text_is_utf8(claim->container);

    for (enum dra_name name = 0; claim->dra != NULL && name < DRA_NAME_COUNT; name++)
        is &= text_is_utf8(claim->dra->of[name]);
    return is;
}

static void add_claim(struct walk *walk, const char *device, const struct dra_names *dra)
{
    if (walk->broken)
        return;
    claim_set_add(walk->claims, &(struct claim){.device = device,
                                                .pod = walk->pod,
                                                .namespace = walk->space,
                                                .container = walk->container,
                                                .dra = dra});
    const struct claim *claim = &walk->claims->items[walk->claims->count - 1];
    walk->bytes += codec_size(&claim_schema, claim);
    walk->broken =
        !is_utf8(claim) || walk->bytes > MAX_CLAIMS_MIB * MIB || walk->claims->count > MAX_CLAIMS;
}

static void add_other_ids(struct walk *walk)
{
    FOR_EACH_ENTRY(entry, walk->other_ids) {
        char *id = *(char **)entry->value;
        add_claim(walk, id, NULL);
        free(id);
    }
    text_map_free(&walk->other_ids);
}

static bool is_plain_name(struct protobuf text)
{
    for (const uint8_t *c = text.at; c < text.end; c++) {
        if (!isgraph(*c))
            return false;
    }
    return text.end - text.at < NAME_SIZE;
}

/*
 * Some plugins give out an id for each MiB of a GPU, far more than MAX_CLAIMS. Of those that name
 * one device the least is kept, so that the kubelet's order does not matter.
 */
static void keep_one_id(struct walk *walk, const char *id, size_t name_length)
{
    char name[NAME_SIZE];

    text_copy(name, name_length + 1, id);
    char **kept = text_map_put(&walk->other_ids, name, sizeof(*kept));
    if (*kept == NULL || strverscmp(id, *kept) < 0) {
        free(*kept);
        *kept = xstrdup(id);
    }
}

/* Any resource may have an id such as "0", but only a GPU has one with a GPU's UUID. */
static void read_id(struct walk *walk, const char *id, bool of_gpu_resource)
{
    size_t uuid_length = device_id_uuid_length(id);
    struct device_id parsed;
    bool has_known_form = device_id_parse(id, &parsed);

    if (of_gpu_resource && (has_known_form || uuid_length == 0))
        add_claim(walk, id, NULL);
    else if (uuid_length > 0 && has_known_form && parsed.instance >= 0)
        keep_one_id(walk, id, strcspn(id, ":"));
    else if (uuid_length > 0)
        keep_one_id(walk, id, uuid_length);
    if (walk->other_ids.count > MAX_CLAIMS)
        add_other_ids(walk);
}

static void read_devices(struct walk *walk, struct protobuf devices)
{
    char text[NAME_SIZE];
    struct protobuf id;

    read_name(devices, DEVICES_RESOURCE, text);
    bool of_gpu_resource = is_gpu(walk->filter, text);
    while (protobuf_next(&devices, DEVICES_IDS, &id)) {
        /* Other hardware's ids must not be able to spoil the reply. */
        if (!of_gpu_resource && !is_plain_name(id))
            continue;
        protobuf_text(id, text, sizeof(text));
        read_id(walk, text, of_gpu_resource);
    }
}

static void read_dynamic(struct walk *walk, struct protobuf dynamic)
{
    struct {
        char claim[NAME_SIZE], space[NAME_SIZE];
        char driver[NAME_SIZE], pool[NAME_SIZE], device[NAME_SIZE];
    } names;
    const struct dra_names dra = {{[DRA_CLAIM_NAME] = names.claim,
                                   [DRA_CLAIM_NAMESPACE] = names.space,
                                   [DRA_DRIVER_NAME] = names.driver,
                                   [DRA_POOL_NAME] = names.pool,
                                   [DRA_DEVICE_NAME] = names.device}};
    struct protobuf resource;

    read_name(dynamic, DYNAMIC_CLAIM_NAME, names.claim);
    read_name(dynamic, DYNAMIC_CLAIM_NAMESPACE, names.space);
    while (protobuf_next(&dynamic, DYNAMIC_RESOURCES, &resource)) {
        read_name(resource, RESOURCE_DRIVER, names.driver);
        read_name(resource, RESOURCE_POOL, names.pool);
        read_name(resource, RESOURCE_DEVICE, names.device);
        if (strcmp(names.driver, DRA_DRIVER) == 0)
            add_claim(walk, "", &dra);
    }
}

static void read_container(struct walk *walk, struct protobuf container)
{
    struct protobuf part;

    read_name(container, CONTAINER_NAME, walk->container);
    for (struct protobuf rest = container; protobuf_next(&rest, CONTAINER_DEVICES, &part);)
        read_devices(walk, part);
    add_other_ids(walk);
    while (walk->filter->dra && protobuf_next(&container, CONTAINER_DYNAMIC, &part))
        read_dynamic(walk, part);
}

/* The kubelet's order changes from call to call, which must not look like a change of owner. */
static int by_device_then_holder(const void *left, const void *right)
{
    static const enum dra_name names[] = {DRA_CLAIM_NAME, DRA_CLAIM_NAMESPACE, DRA_POOL_NAME,
                                          DRA_DEVICE_NAME};
    const struct claim *a = left, *b = right;
    int order = (a->dra != NULL) - (b->dra != NULL);

    for (size_t i = 0; order == 0 && a->dra != NULL && b->dra != NULL && i < ARRAY_LEN(names); i++)
        order = strcmp(a->dra->of[names[i]], b->dra->of[names[i]]);
    order = order != 0 ? order : strcmp(a->device, b->device);
    order = order != 0 ? order : strcmp(a->pod, b->pod);
    order = order != 0 ? order : strcmp(a->namespace, b->namespace);
    return order != 0 ? order : strcmp(a->container, b->container);
}

struct claim_set *pod_resources_parse(const struct buffer *reply,
                                      const struct resource_filter *filter, struct buffer *error)
{
    struct walk walk = {.filter = filter, .claims = claim_set_new()};
    const uint8_t *bytes = (const uint8_t *)reply->data;
    struct protobuf response = {bytes, bytes + reply->length, &walk.broken};
    struct protobuf pod;
    struct protobuf container;

    while (protobuf_next(&response, RESPONSE_PODS, &pod)) {
        read_name(pod, POD_NAME, walk.pod);
        read_name(pod, POD_NAMESPACE, walk.space);
        while (protobuf_next(&pod, POD_CONTAINERS, &container))
            read_container(&walk, container);
    }
    if (!walk.broken) {
        if (walk.claims->count > 0)
            qsort(walk.claims->items, walk.claims->count, sizeof(struct claim),
                  by_device_then_holder);
        return walk.claims;
    }
    if (walk.claims->count > MAX_CLAIMS)
        buffer_printf(error, "the reply holds more than %d GPU claims", MAX_CLAIMS);
    else if (walk.bytes > MAX_CLAIMS_MIB * MIB)
        buffer_printf(error, "the reply's GPU claims take more than %d MiB", MAX_CLAIMS_MIB);
    else
        buffer_printf(error, "the reply is malformed, or has a name of more than %d bytes",
                      NAME_SIZE - 1);
    claim_set_release(walk.claims);
    return NULL;
}
